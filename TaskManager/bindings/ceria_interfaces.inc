! Interfaces to the functions of <ceria/ceria.h>, for ceria.f90 to include.

  ! Called as in C.
  interface
    integer(c_int) function ceria_wait(manager) bind(c)
      import
      type(c_ptr), value :: manager
    end function
    integer(c_int) function ceria_get_stats(manager, stats) bind(c)
      import
      type(c_ptr), value :: manager
      type(ceria_stats), intent(out) :: stats
    end function
    integer(c_int) function ceria_device_count(manager, count) bind(c)
      import
      type(c_ptr), value :: manager
      integer(c_int), intent(out) :: count
    end function
    integer(c_int) function ceria_allocate(manager, type, count, buffer) bind(c)
      import
      type(c_ptr), value :: manager
      integer(c_int), value :: type
      integer(c_size_t), value :: count
      type(c_ptr), intent(out) :: buffer
    end function
    integer(c_int) function ceria_slice(buffer, offset, count, slice) bind(c)
      import
      type(c_ptr), value :: buffer
      integer(c_size_t), value :: offset, count
      type(c_ptr), intent(out) :: slice
    end function
    integer(c_int) function ceria_fill(manager, buffer, value) bind(c)
      import
      type(c_ptr), value :: manager, buffer
      type(*), intent(in) :: value
    end function
    integer(c_int) function ceria_copy(manager, from, to) bind(c)
      import
      type(c_ptr), value :: manager, from, to
    end function
    integer(c_int) function ceria_exclusive_scan(manager, from, to, task) bind(c)
      import
      type(c_ptr), value :: manager, from, to
      type(c_ptr), intent(out), optional :: task
    end function
    integer(c_int) function ceria_compact(manager, from, flags, to, count, task) bind(c)
      import
      type(c_ptr), value :: manager, from, flags, to, count
      type(c_ptr), intent(out), optional :: task
    end function
    integer(c_int) function ceria_sort(manager, keys, task) bind(c)
      import
      type(c_ptr), value :: manager, keys
      type(c_ptr), intent(out), optional :: task
    end function
    integer(c_int) function ceria_sort_by_key(manager, keys, values, task) bind(c)
      import
      type(c_ptr), value :: manager, keys, values
      type(c_ptr), intent(out), optional :: task
    end function
    integer(c_int) function ceria_release(buffer) bind(c)
      import
      type(c_ptr), value :: buffer
    end function
    integer(c_int) function ceria_view_create(buffer, mode, data, view) bind(c)
      import
      type(c_ptr), value :: buffer
      integer(c_int), value :: mode
      type(c_ptr), intent(out) :: data, view
    end function
    integer(c_int) function ceria_param_create(type, value, param) bind(c)
      import
      integer(c_int), value :: type
      type(*), intent(in) :: value
      type(c_ptr), intent(out) :: param
    end function
    integer(c_int) function ceria_param_set(param, value) bind(c)
      import
      type(c_ptr), value :: param
      type(*), intent(in) :: value
    end function
    integer(c_int) function ceria_kernel_add_function(kernel, function, parameters, count, user) &
        bind(c)
      import
      type(c_ptr), value :: kernel, user
      type(c_funptr), value :: function
      type(ceria_parameter), intent(in) :: parameters(*)
      integer(c_int), value :: count
    end function
    integer(c_int) function ceria_create_task(manager, kernel, builder) bind(c)
      import
      type(c_ptr), value :: manager, kernel
      type(c_ptr), intent(out) :: builder
    end function
    integer(c_int) function ceria_set_buffer(builder, index, buffer, mode) bind(c)
      import
      type(c_ptr), value :: builder, buffer
      integer(c_int), value :: index, mode
    end function
    integer(c_int) function ceria_set_split(builder, index, buffer, mode, stride, halo) bind(c)
      import
      type(c_ptr), value :: builder, buffer
      integer(c_int), value :: index, mode
      integer(c_size_t), value :: stride, halo
    end function
    integer(c_int) function ceria_set_value(builder, index, type, value) bind(c)
      import
      type(c_ptr), value :: builder
      integer(c_int), value :: index, type
      type(*), intent(in) :: value
    end function
    integer(c_int) function ceria_set_param(builder, index, param) bind(c)
      import
      type(c_ptr), value :: builder, param
      integer(c_int), value :: index
    end function
    integer(c_int) function ceria_set_value_of(builder, index, buffer) bind(c)
      import
      type(c_ptr), value :: builder, buffer
      integer(c_int), value :: index
    end function
    integer(c_int) function ceria_set_local(builder, index, type, count) bind(c)
      import
      type(c_ptr), value :: builder
      integer(c_int), value :: index, type
      integer(c_size_t), value :: count
    end function
    integer(c_int) function ceria_set_piece(builder, index, piece) bind(c)
      import
      type(c_ptr), value :: builder
      integer(c_int), value :: index, piece
    end function
    integer(c_int) function ceria_set_target(builder, target) bind(c)
      import
      type(c_ptr), value :: builder
      integer(c_int), value :: target
    end function
    integer(c_int) function ceria_set_device(builder, device) bind(c)
      import
      type(c_ptr), value :: builder
      integer(c_int), value :: device
    end function
    integer(c_int) function ceria_set_priority(builder, priority) bind(c)
      import
      type(c_ptr), value :: builder
      integer(c_int), value :: priority
    end function
    integer(c_int) function ceria_set_group_size(builder, dimensions, extents) bind(c)
      import
      type(c_ptr), value :: builder
      integer(c_int), value :: dimensions
      integer(c_size_t), intent(in) :: extents(*)
    end function
    integer(c_int) function ceria_wait_for(builder, task) bind(c)
      import
      type(c_ptr), value :: builder, task
    end function
    integer(c_int) function ceria_spawn(builder, task) bind(c)
      import
      type(c_ptr), value :: builder
      type(c_ptr), intent(out), optional :: task
    end function
    integer(c_int) function ceria_iterate(builder, dimensions, extents, task) bind(c)
      import
      type(c_ptr), value :: builder
      integer(c_int), value :: dimensions
      integer(c_size_t), intent(in) :: extents(*)
      type(c_ptr), intent(out), optional :: task
    end function
    integer(c_int) function ceria_iterate_up_to(builder, capacity, count, task) bind(c)
      import
      type(c_ptr), value :: builder, count
      integer(c_size_t), value :: capacity
      type(c_ptr), intent(out), optional :: task
    end function
    integer(c_int) function ceria_task_wait(task) bind(c)
      import
      type(c_ptr), value :: task
    end function
    integer(c_int) function ceria_task_done(task, done) bind(c)
      import
      type(c_ptr), value :: task
      integer(c_int), intent(out) :: done
    end function
    integer(c_int) function ceria_task_cancel(task, cancelled) bind(c)
      import
      type(c_ptr), value :: task
      integer(c_int), intent(out), optional :: cancelled
    end function
    integer(c_int) function ceria_this_task(task) bind(c)
      import
      type(c_ptr), intent(out) :: task
    end function
    integer(c_int) function ceria_in_task_create(task, inside) bind(c)
      import
      type(c_ptr), value :: task
      type(c_ptr), intent(out) :: inside
    end function
    integer(c_int) function ceria_record(manager, body, user, graph) bind(c)
      import
      type(c_ptr), value :: manager, user
      type(c_funptr), value :: body
      type(c_ptr), intent(out) :: graph
    end function
    integer(c_int) function ceria_replay(graph, count, task) bind(c)
      import
      type(c_ptr), value :: graph
      integer(c_size_t), value :: count
      type(c_ptr), intent(out), optional :: task
    end function
    integer(c_int) function ceria_replay_while(graph, flag, most, task) bind(c)
      import
      type(c_ptr), value :: graph, flag
      integer(c_size_t), value :: most
      type(c_ptr), intent(out), optional :: task
    end function
    subroutine ceria_manager_destroy(manager) bind(c)
      import
      type(c_ptr), value :: manager
    end subroutine
    subroutine ceria_buffer_destroy(buffer) bind(c)
      import
      type(c_ptr), value :: buffer
    end subroutine
    subroutine ceria_view_destroy(view) bind(c)
      import
      type(c_ptr), value :: view
    end subroutine
    subroutine ceria_param_destroy(param) bind(c)
      import
      type(c_ptr), value :: param
    end subroutine
    subroutine ceria_kernel_destroy(kernel) bind(c)
      import
      type(c_ptr), value :: kernel
    end subroutine
    subroutine ceria_builder_destroy(builder) bind(c)
      import
      type(c_ptr), value :: builder
    end subroutine
    subroutine ceria_task_destroy(task) bind(c)
      import
      type(c_ptr), value :: task
    end subroutine
    subroutine ceria_running_task_destroy(task) bind(c)
      import
      type(c_ptr), value :: task
    end subroutine
    subroutine ceria_in_task_destroy(inside) bind(c)
      import
      type(c_ptr), value :: inside
    end subroutine
    subroutine ceria_graph_destroy(graph) bind(c)
      import
      type(c_ptr), value :: graph
    end subroutine
  end interface

  ! Called through the module's procedures, which take Fortran's strings and arrays.
  interface
    type(c_ptr) function ceria_c_last_error() bind(c, name='ceria_last_error')
      import
    end function
    integer(c_size_t) function ceria_c_strlen(string) bind(c, name='strlen')
      import
      type(c_ptr), value :: string
    end function
    integer(c_int) function ceria_c_fail(status, message) bind(c, name='ceria_fail')
      import
      integer(c_int), value :: status
      character(kind=c_char), intent(in) :: message(*)
    end function
    integer(c_int) function ceria_c_manager_create(config, manager) &
        bind(c, name='ceria_manager_create')
      import
      type(c_config), intent(in) :: config
      type(c_ptr), intent(out) :: manager
    end function
    integer(c_int) function ceria_c_device_name(manager, device, name) &
        bind(c, name='ceria_device_name')
      import
      type(c_ptr), value :: manager
      integer(c_int), value :: device
      type(c_ptr), intent(out) :: name
    end function
    integer(c_int) function ceria_c_wrap(manager, data, type, count, buffer) &
        bind(c, name='ceria_wrap')
      import
      type(c_ptr), value :: manager, data
      integer(c_int), value :: type
      integer(c_size_t), value :: count
      type(c_ptr), intent(out) :: buffer
    end function
    integer(c_int) function ceria_c_register_task(manager, file, entry, defines, kernel) &
        bind(c, name='ceria_register_task')
      import
      type(c_ptr), value :: manager
      character(kind=c_char), intent(in) :: file(*), entry(*), defines(*)
      type(c_ptr), intent(out) :: kernel
    end function
    integer(c_int) function ceria_c_register_function(manager, name, function, parameters, &
                                                      count, user, kernel) &
        bind(c, name='ceria_register_function')
      import
      type(c_ptr), value :: manager, user
      character(kind=c_char), intent(in) :: name(*)
      type(c_funptr), value :: function
      type(ceria_parameter), intent(in) :: parameters(*)
      integer(c_int), value :: count
      type(c_ptr), intent(out) :: kernel
    end function
    integer(c_int) function ceria_c_kernel_add_file(kernel, file, entry, defines) &
        bind(c, name='ceria_kernel_add_file')
      import
      type(c_ptr), value :: kernel
      character(kind=c_char), intent(in) :: file(*), entry(*), defines(*)
    end function
    integer(c_int) function ceria_c_find_task(manager, name, kernel) bind(c, name='ceria_find_task')
      import
      type(c_ptr), value :: manager
      character(kind=c_char), intent(in) :: name(*)
      type(c_ptr), intent(out) :: kernel
    end function
    integer(c_int) function ceria_c_set_symbol(builder, index, name, buffer, mode) &
        bind(c, name='ceria_set_symbol')
      import
      type(c_ptr), value :: builder, buffer
      integer(c_int), value :: index, mode
      character(kind=c_char), intent(in) :: name(*)
    end function
    integer(c_int) function ceria_c_set_name(builder, name) bind(c, name='ceria_set_name')
      import
      type(c_ptr), value :: builder
      character(kind=c_char), intent(in) :: name(*)
    end function
  end interface
