! What the module adds to the C interface: strings, arrays of any rank, and optional arguments.

module fortran_test_tasks
  use ceria
  implicit none
contains
  integer(c_int) function diverge(block, arguments, user) bind(c)
    type(ceria_block), intent(in) :: block
    type(ceria_argument), intent(in) :: arguments(*)
    type(c_ptr), value :: user
    diverge = ceria_fail(CERIA_TASK_FAILED, 'it diverged   ')
  end function
end module

program fortran_test
  use ceria
  use fortran_test_tasks
  implicit none
  real(c_double), target :: grid(4, 3)
  integer(c_int32_t), target :: nothing(0)
  integer(c_int64_t), pointer :: seen(:)
  type(c_ptr) :: manager, buffer, part, view, data, kernel, builder, task
  type(ceria_parameter) :: no_parameters(0)
  character(20) :: padded
  integer(c_int) :: done

  call expect(ceria_manager_create(manager, devices='abacus') == CERIA_INVALID_CONFIG, 'setting')
  call expect(index(ceria_last_error(), 'abacus') > 0, 'the message names the setting')
  padded = 'none'
  call ceria_check(ceria_manager_create(manager, cpu_workers=2, devices=padded))

  grid = 1
  call ceria_check(ceria_wrap(manager, grid, buffer))
  call ceria_check(ceria_slice(buffer, 4_c_size_t, 4_c_size_t, part))
  call ceria_check(ceria_fill(manager, part, 7.0_c_double))
  call ceria_check(ceria_wait(manager))
  call expect(all(nint(grid(:, 2)) == 7) .and. nint(sum(grid)) == 36, 'only column 2 is filled')
  call ceria_buffer_destroy(part)
  call ceria_buffer_destroy(buffer)

  call expect(ceria_wrap(manager, grid(2, :), buffer) == CERIA_INVALID_ARGUMENT, 'strided array')
  call expect(index(ceria_last_error(), 'not contiguous') > 0, 'the message names the cause')
  call ceria_check(ceria_wrap(manager, nothing, buffer))
  call ceria_buffer_destroy(buffer)

  call ceria_check(ceria_allocate(manager, CERIA_I64, 5_c_size_t, buffer))
  call ceria_check(ceria_fill(manager, buffer, -3_c_int64_t))
  call ceria_check(ceria_view_create(buffer, CERIA_IN, data, view))
  call c_f_pointer(data, seen, [5])
  call expect(all(seen == -3), 'a view shows the filled values')
  call ceria_view_destroy(view)
  call ceria_buffer_destroy(buffer)

  padded = 'diverge'
  call ceria_check(ceria_register_function(manager, padded, c_funloc(diverge), no_parameters, 0, &
                                           c_null_ptr, kernel))
  call ceria_kernel_destroy(kernel)
  call expect(ceria_find_task(manager, 'converge', kernel) == CERIA_NOT_FOUND, 'unknown kernel')
  call ceria_check(ceria_find_task(manager, 'diverge', kernel))
  call ceria_check(ceria_create_task(manager, kernel, builder))
  call ceria_check(ceria_set_name(builder, 'step'))
  call ceria_check(ceria_spawn(builder, task))
  call expect(ceria_task_wait(task) == CERIA_TASK_FAILED, 'the task fails')
  call expect(ceria_last_error()//'.' == 'it diverged.', 'its message arrives, trimmed')
  call ceria_check(ceria_task_done(task, done))
  call expect(done == 1, 'the task is done')

  call ceria_task_destroy(task)
  call ceria_builder_destroy(builder)
  call ceria_kernel_destroy(kernel)
  call ceria_manager_destroy(manager)

contains

  subroutine expect(condition, what)
    logical, intent(in) :: condition
    character(*), intent(in) :: what
    if (.not. condition) error stop 'failed: '//what
  end subroutine

end program
