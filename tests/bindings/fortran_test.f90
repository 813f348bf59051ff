! What the module adds to the C interface: strings, arrays of any rank, and optional arguments.

module fortran_test_tasks
  use ceria
  implicit none

  ! What a task shares with a thread of its own.
  type(c_ptr) :: shared_manager, shared_buffer, running

  interface
    integer(c_int) function pthread_create(thread, attributes, body, argument) bind(c)
      import
      integer(c_long), intent(out) :: thread
      type(c_ptr), value :: attributes, argument
      type(c_funptr), value :: body
    end function
    integer(c_int) function pthread_join(thread, result) bind(c)
      import
      integer(c_long), value :: thread
      type(c_ptr), value :: result
    end function
  end interface
contains
  integer(c_int) function diverge(block, arguments, user) bind(c)
    type(ceria_block), intent(in) :: block
    type(ceria_argument), intent(in) :: arguments(*)
    type(c_ptr), value :: user
    diverge = ceria_fail(CERIA_TASK_FAILED, 'it diverged   ')
  end function

  recursive integer(c_int) function count_up(block, arguments, user) bind(c)
    type(ceria_block), intent(in) :: block
    type(ceria_argument), intent(in) :: arguments(*)
    type(c_ptr), value :: user
    integer(c_int32_t), pointer :: values(:)
    integer :: i
    call c_f_pointer(arguments(1)%data, values, [arguments(1)%count])
    values = [(i, i=1, size(values))]
    count_up = CERIA_OK
  end function

  ! Outside the task, this view would wait for the task, which waits for this thread.
  type(c_ptr) function fill_as_part_of_task(unused) bind(c)
    type(c_ptr), value :: unused
    type(c_ptr) :: inside, data, view
    call ceria_check(ceria_in_task_create(running, inside))
    call ceria_check(ceria_fill(shared_manager, shared_buffer, 20_c_int32_t))
    call ceria_check(ceria_view_create(shared_buffer, CERIA_IN, data, view))
    call ceria_view_destroy(view)
    call ceria_in_task_destroy(inside)
    fill_as_part_of_task = c_null_ptr
  end function

  recursive integer(c_int) function use_a_thread(block, arguments, user) bind(c) result(status)
    type(ceria_block), intent(in) :: block
    type(ceria_argument), intent(in) :: arguments(*)
    type(c_ptr), value :: user
    integer(c_int32_t), pointer :: value
    integer(c_long) :: thread
    call ceria_check(ceria_this_task(running))
    status = pthread_create(thread, c_null_ptr, c_funloc(fill_as_part_of_task), c_null_ptr)
    if (status == 0) status = pthread_join(thread, c_null_ptr)
    call ceria_running_task_destroy(running)
    call c_f_pointer(arguments(1)%data, value)
    value = value + 1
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

  call expect(len(ceria_last_error()) == 0, 'no message before the first failure')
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
  call wrap_parts_of_arrays(grid)
  call ceria_check(ceria_wrap(manager, nothing, buffer))
  call ceria_buffer_destroy(buffer)

  call ceria_check(ceria_allocate(manager, CERIA_I64, 5_c_size_t, buffer))
  call ceria_check(ceria_fill(manager, buffer, -3_c_int64_t))
  call ceria_check(ceria_view_create(buffer, CERIA_IN, data, view))
  call c_f_pointer(data, seen, [5])
  call expect(all(seen == -3), 'a view shows the filled values')
  call ceria_view_destroy(view)
  call ceria_buffer_destroy(buffer)

  call discard_and_copy()
  call sort_scan_and_compact()
  call add_a_function_to_a_file()
  call act_as_part_of_a_task()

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

  ! A compiler is tempted to pass a copy of each of these.
  subroutine wrap_parts_of_arrays(unsized)
    real(c_double), target, intent(inout) :: unsized(4, *)
    type :: particle
      real(c_float) :: x, y
      real(c_double) :: mass, velocity(3)
      integer(c_int32_t) :: sort
      integer(c_int64_t) :: id
    end type
    type(particle), target :: particles(4)
    type(particle), allocatable, target :: cells(:, :)
    class(particle), allocatable, target :: any_particles(:)
    complex(c_float), target :: waves(4)
    real(c_float), pointer :: ys(:)
    real(c_double), allocatable, target :: shifted(:, :, :)
    real(c_double), pointer :: column(:)

    allocate (cells(2, 2), any_particles(3))
    ys => particles%y
    call expect_refused(ceria_wrap(manager, particles%x, buffer), 'a first component')
    call expect_refused(ceria_wrap(manager, particles(2:3)%mass, buffer), 'a section of doubles')
    call expect_refused(ceria_wrap(manager, particles%sort, buffer), '32-bit integers')
    call expect_refused(ceria_wrap(manager, cells%id, buffer), '64-bit integers of rank 2')
    call expect_refused(ceria_wrap(manager, particles%velocity(2), buffer), 'an inner element')
    call expect_refused(ceria_wrap(manager, any_particles%y, buffer), 'a polymorphic array')
    call expect_refused(ceria_wrap(manager, waves%im, buffer), 'imaginary parts')
    call expect_refused(ceria_wrap(manager, ys, buffer), 'a pointer to components')
    call expect_refused(ceria_wrap(manager, grid(4:1:-1, 1), buffer), 'a reversed column')
    call expect_refused(ceria_wrap(manager, grid(1:2, :), buffer), 'some rows')
    associate (xs => particles%x)
      call expect_refused(ceria_wrap(manager, xs, buffer), 'an associate name')
    end associate
    call expect(ceria_wrap(manager, unsized, buffer) == CERIA_INVALID_ARGUMENT, 'assumed size')
    call expect(ceria_wrap(manager, waves, buffer) == CERIA_INVALID_ARGUMENT, 'complex numbers')

    particles(3)%velocity = 0
    call fill_with_five(ceria_wrap(manager, particles(3)%velocity, buffer))
    call expect(all(nint(particles(3)%velocity) == 5), 'an array inside one element')
    grid = 0
    call fill_with_five(ceria_wrap(manager, unsized(:, 2:3), buffer))
    call expect(all(nint(grid(:, 2:3)) == 5) .and. nint(sum(grid)) == 40, 'whole columns')
    column => grid(:, 1)
    call fill_with_five(ceria_wrap(manager, column, buffer))
    call expect(all(nint(grid) == 5), 'a pointer to a column')
    allocate (shifted(-1:1, 0:1, 4:5), source=0.0_c_double)
    call fill_with_five(ceria_wrap(manager, shifted, buffer))
    call expect(all(nint(shifted) == 5) .and. all(lbound(shifted) == [-1, 0, 4]), 'lower bounds')
    cells%mass = 0
    call fill_with_five(ceria_wrap(manager, cells(2, 1)%mass, buffer))
    call expect(nint(cells(2, 1)%mass) == 5 .and. nint(sum(cells%mass)) == 5, 'one number')
  end subroutine

  subroutine sort_scan_and_compact()
    integer(c_int32_t), target :: cells(4), found(1)
    real(c_double), target :: masses(4), kept(4)
    type(c_ptr) :: keys, values, to, found_buffer
    cells = [2, 0, 1, 0]
    masses = [1, 2, 3, 4]
    kept = -1
    call ceria_check(ceria_wrap(manager, cells, keys))
    call ceria_check(ceria_wrap(manager, masses, values))
    call ceria_check(ceria_wrap(manager, kept, to))
    call ceria_check(ceria_wrap(manager, found, found_buffer))
    call ceria_check(ceria_sort_by_key(manager, keys, values))
    call ceria_check(ceria_exclusive_scan(manager, values, values))
    call ceria_check(ceria_compact(manager, values, keys, to, found_buffer))
    call ceria_check(ceria_sort(manager, to, task))
    call ceria_check(ceria_task_wait(task))
    call ceria_check(ceria_wait(manager))
    call expect(all(cells == [0, 0, 1, 2]) .and. all(nint(masses) == [0, 2, 6, 9]), 'sorted sums')
    call expect(found(1) == 2 .and. all(nint(kept) == [-1, -1, 6, 9]), 'two sums are kept')
    call ceria_task_destroy(task)
    call ceria_buffer_destroy(keys)
    call ceria_buffer_destroy(values)
    call ceria_buffer_destroy(to)
    call ceria_buffer_destroy(found_buffer)
  end subroutine

  subroutine discard_and_copy()
    integer(c_int32_t), target :: copied(3)
    type(c_ptr) :: counted
    copied = 0
    call ceria_check(ceria_allocate(manager, CERIA_I32, 3_c_size_t, counted))
    call ceria_check(ceria_wrap(manager, copied, buffer))
    call ceria_check(ceria_register_function(manager, 'count_up', c_funloc(count_up), &
                                             [ceria_parameter(CERIA_OUT, CERIA_I32)], 1, &
                                             c_null_ptr, kernel))
    call ceria_check(ceria_create_task(manager, kernel, builder))
    call ceria_check(ceria_set_buffer(builder, 0, counted, CERIA_DISCARD))
    call ceria_check(ceria_spawn(builder))
    call ceria_check(ceria_copy(manager, counted, buffer))
    call ceria_check(ceria_wait(manager))
    call expect(all(copied == [1, 2, 3]), 'what was written is copied')
    call expect(ceria_copy(manager, buffer, buffer) == CERIA_INVALID_ARGUMENT, 'an overlap')
    call ceria_builder_destroy(builder)
    call ceria_kernel_destroy(kernel)
    call ceria_buffer_destroy(counted)
    call ceria_buffer_destroy(buffer)
  end subroutine

  subroutine add_a_function_to_a_file()
    integer(c_int32_t), target :: counted(3)
    integer :: file
    counted = 0
    open (newunit=file, file='fortran_test.cl', status='replace')
    write (file, '(a)') 'kernel void counting(global int* v) { v[0] = -1; }'
    flush (file)
    call ceria_check(ceria_register_task(manager, 'fortran_test.cl', 'counting', '', kernel))
    close (file, status='delete')
    call ceria_check(ceria_kernel_add_function(kernel, c_funloc(count_up), &
                                               [ceria_parameter(CERIA_OUT, CERIA_I32)], 1, &
                                               c_null_ptr))
    call ceria_check(ceria_wrap(manager, counted, buffer))
    call ceria_check(ceria_create_task(manager, kernel, builder))
    call ceria_check(ceria_set_buffer(builder, 0, buffer, CERIA_OUT))
    call ceria_check(ceria_spawn(builder))
    call ceria_check(ceria_wait(manager))
    call expect(all(counted == [1, 2, 3]), 'the function takes the place of the file')
    call ceria_builder_destroy(builder)
    call ceria_kernel_destroy(kernel)
    call ceria_buffer_destroy(buffer)
  end subroutine

  subroutine act_as_part_of_a_task()
    integer(c_int32_t), target :: number(1)
    call expect(ceria_this_task(running) == CERIA_INVALID_STATE, 'no task runs here')
    number = 0
    shared_manager = manager
    call ceria_check(ceria_wrap(manager, number, shared_buffer))
    call ceria_check(ceria_register_function(manager, 'use_a_thread', c_funloc(use_a_thread), &
                                             [ceria_parameter(CERIA_INOUT, CERIA_I32)], 1, &
                                             c_null_ptr, kernel))
    call ceria_check(ceria_create_task(manager, kernel, builder))
    call ceria_check(ceria_set_buffer(builder, 0, shared_buffer, CERIA_INOUT))
    call ceria_check(ceria_spawn(builder))
    call ceria_check(ceria_wait(manager))
    call expect(number(1) == 21, 'the fill was a child of the task')
    call ceria_builder_destroy(builder)
    call ceria_kernel_destroy(kernel)
    call ceria_buffer_destroy(shared_buffer)
  end subroutine

  subroutine expect_refused(status, what)
    integer(c_int), intent(in) :: status
    character(*), intent(in) :: what
    call expect(status == CERIA_INVALID_ARGUMENT, what)
    call expect(index(ceria_last_error(), 'not contiguous') > 0, what)
  end subroutine

  subroutine fill_with_five(wrapped)
    integer(c_int), intent(in) :: wrapped
    call ceria_check(wrapped)
    call ceria_check(ceria_fill(manager, buffer, 5.0_c_double))
    call ceria_check(ceria_wait(manager))
    call ceria_buffer_destroy(buffer)
  end subroutine

  subroutine expect(condition, what)
    logical, intent(in) :: condition
    character(*), intent(in) :: what
    if (.not. condition) error stop 'failed: '//what
  end subroutine

end program
