! y = y + a * x from Fortran: one loop split over every processor, recorded once and replayed.

module saxpy_tasks
  use ceria
  implicit none
  integer(c_size_t), parameter :: length = 1000000

contains

  integer(c_int) function submit_step(step) bind(c)
    type(c_ptr), value :: step
    submit_step = ceria_iterate(step, 1, [length])
  end function

end module

program saxpy_fortran
  use, intrinsic :: iso_fortran_env, only: error_unit
  use ceria
  use saxpy_tasks
  implicit none
  real(c_float), allocatable, target :: x(:), y(:)
  type(c_ptr) :: manager, kernel, a, x_buffer, y_buffer, step, graph
  integer(c_size_t) :: i

  allocate (x(length), y(length), source=0.0)
  do i = 1, length
    x(i) = real(mod(i - 1, 1000_c_size_t))
  end do
  call create_manager()

  call ceria_check(ceria_register_task(manager, 'saxpy.cl', 'saxpy', '', kernel))

  call ceria_check(ceria_param_create(CERIA_F32, 2.0, a))
  call ceria_check(ceria_wrap(manager, x, x_buffer))
  call ceria_check(ceria_wrap(manager, y, y_buffer))

  call ceria_check(ceria_create_task(manager, kernel, step))
  call ceria_check(ceria_set_param(step, 0, a))
  call ceria_check(ceria_set_split(step, 1, x_buffer, CERIA_IN, 0_c_size_t, 0_c_size_t))
  call ceria_check(ceria_set_split(step, 2, y_buffer, CERIA_INOUT, 0_c_size_t, 0_c_size_t))

  ! Ten steps with a = 2, then ten with a = 3.
  call ceria_check(ceria_record(manager, c_funloc(submit_step), step, graph))
  call ceria_check(ceria_replay(graph, 10_c_size_t))
  call ceria_check(ceria_param_set(a, 3.0))
  call ceria_check(ceria_replay(graph, 10_c_size_t))
  call ceria_check(ceria_wait(manager))
  call say_where()

  call ceria_graph_destroy(graph)
  call ceria_builder_destroy(step)
  call ceria_buffer_destroy(y_buffer)
  call ceria_buffer_destroy(x_buffer)
  call ceria_param_destroy(a)
  call ceria_kernel_destroy(kernel)
  call ceria_manager_destroy(manager)

  if (.not. all(abs(y - 50*x) <= 0)) error stop 'saxpy_fortran: y is not 50 times x'
  print '(a, i0)', 'y(1000) = ', nint(y(1000))

contains

  subroutine create_manager()
    character(1024) :: option, value, devices
    integer :: at, workers, error

    devices = ''
    workers = 0
    do at = 1, command_argument_count(), 2
      call get_command_argument(at, option)
      call get_command_argument(at + 1, value, status=error)
      if (error == 0 .and. option == '--devices') then
        devices = value
        cycle
      end if
      if (error == 0 .and. option == '--cpu' .and. verify(trim(value), '0123456789') == 0) then
        read (value, *, iostat=error) workers
        if (error == 0 .and. workers > 0) cycle
      end if
      call ceria_check(ceria_fail(CERIA_INVALID_CONFIG, &
                                  'the options are --cpu N (1 or more), --devices LIST'))
    end do
    call ceria_check(ceria_manager_create(manager, cpu_workers=workers, devices=devices))
  end subroutine

  subroutine say_where()
    type(ceria_stats) :: stats
    character(:), allocatable :: name
    integer :: device, devices

    call ceria_check(ceria_get_stats(manager, stats))
    call ceria_check(ceria_device_count(manager, devices))
    write (error_unit, '(a, i0, a, i0, a)') 'ran ', stats%cpu_tasks, ' tasks on the CPU and ', &
      stats%device_tasks, ' on devices'
    do device = 0, devices - 1
      call ceria_check(ceria_device_name(manager, device, name))
      write (error_unit, '(2x, a)') name
    end do
  end subroutine

end program
