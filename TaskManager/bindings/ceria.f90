! Ceria for Fortran: the names and meanings of <ceria/ceria.h>, with Fortran's strings and arrays.
! Handles are type(c_ptr). Arguments, offsets, devices and a block's indices count from 0, as in C.
module ceria
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: error_unit
  implicit none
  private :: error_unit, c_config, to_c, from_c, wrap_array, wrap_elements

  enum, bind(c)
    enumerator :: CERIA_OK = 0, CERIA_INVALID_ARGUMENT, CERIA_INVALID_CONFIG, CERIA_NOT_FOUND
    enumerator :: CERIA_COMPILE_FAILED, CERIA_UNSUPPORTED, CERIA_LIMIT_EXCEEDED, CERIA_OUT_OF_MEMORY
    enumerator :: CERIA_DEVICE_ERROR, CERIA_DEVICE_LOST, CERIA_CANCELLED, CERIA_DEADLOCK
    enumerator :: CERIA_INVALID_STATE, CERIA_IO_ERROR, CERIA_REMOTE_FAILURE, CERIA_OUT_OF_BOUNDS
    enumerator :: CERIA_TASK_FAILED = 100
    enumerator :: CERIA_I8 = 1, CERIA_U8, CERIA_I16, CERIA_U16, CERIA_I32, CERIA_U32
    enumerator :: CERIA_I64, CERIA_U64, CERIA_F32, CERIA_F64
    enumerator :: CERIA_VALUE = 0, CERIA_IN, CERIA_OUT, CERIA_INOUT
    enumerator :: CERIA_REDUCE_SUM, CERIA_REDUCE_MINIMUM, CERIA_REDUCE_MAXIMUM, CERIA_DISCARD
    enumerator :: CERIA_AUTO
    enumerator :: CERIA_ON_ANY = 0, CERIA_ON_CPU, CERIA_ON_DEVICE, CERIA_ON_IO
    enumerator :: CERIA_PIECE_SIZE = 0, CERIA_PIECE_OFFSET
    enumerator :: CERIA_PIECE_HALO_FRONT, CERIA_PIECE_HALO_BACK
  end enum

  type, bind(c) :: ceria_block
    integer(c_size_t) :: begin(3), end(3)
  end type

  type, bind(c) :: ceria_argument
    type(c_ptr) :: data
    integer(c_size_t) :: count
  end type

  type, bind(c) :: ceria_parameter
    integer(c_int) :: mode, type
  end type

  type, bind(c) :: ceria_stats
    integer(c_int64_t) :: cpu_tasks, device_tasks, bytes_uploaded, bytes_downloaded, evictions
    integer(c_int64_t) :: programs_compiled, programs_loaded
  end type

  type, bind(c) :: c_config
    integer(c_int64_t) :: cpu_workers = 0
    type(c_ptr) :: devices = c_null_ptr
    integer(c_int64_t) :: stages = 0, device_memory = 0
    type(c_ptr) :: cache_dir = c_null_ptr, trace = c_null_ptr
    integer(c_int64_t) :: max_pending = 0
  end type

  include 'ceria_interfaces.inc'

  ! ceria_wrap(manager, array, buffer) takes a contiguous TARGET or POINTER array of any rank.
  ! ceria_wrap(manager, c_loc(data), type, count, buffer) takes any other memory.
  interface ceria_wrap
    procedure :: wrap_array, ceria_c_wrap
  end interface

contains

  ! Stops the program with the last error unless status is CERIA_OK.
  subroutine ceria_check(status)
    integer(c_int), intent(in) :: status
    character(:), allocatable :: message
    if (status /= CERIA_OK) then
      message = ceria_last_error()
      write (error_unit, '(a)') message
      stop 1, quiet=.true.
    end if
  end subroutine

  function ceria_last_error() result(message)
    character(:), allocatable :: message
    call from_c(ceria_c_last_error(), message)
  end function

  integer(c_int) function ceria_fail(status, message)
    integer(c_int), intent(in) :: status
    character(*), intent(in) :: message
    ceria_fail = ceria_c_fail(status, to_c(message))
  end function

  ! The type of a derived type's elements, from its c_sizeof.
  pure integer(c_int) function ceria_struct(bytes)
    integer(c_size_t), intent(in) :: bytes
    ceria_struct = -int(bytes, c_int)
  end function

  ! A setting left out takes its environment variable, then its default.
  integer(c_int) function ceria_manager_create(manager, cpu_workers, devices, stages, &
                                               device_memory, cache_dir, trace, max_pending)
    type(c_ptr), intent(out) :: manager
    integer, intent(in), optional :: cpu_workers, stages, max_pending
    integer(c_int64_t), intent(in), optional :: device_memory
    character(*), intent(in), optional :: devices, cache_dir, trace
    character(:, kind=c_char), allocatable, target :: c_devices, c_cache_dir, c_trace
    type(c_config) :: config

    c_devices = c_null_char
    c_cache_dir = c_null_char
    c_trace = c_null_char
    if (present(devices)) c_devices = to_c(devices)
    if (present(cache_dir)) c_cache_dir = to_c(cache_dir)
    if (present(trace)) c_trace = to_c(trace)
    config = c_config(devices=c_loc(c_devices), cache_dir=c_loc(c_cache_dir), trace=c_loc(c_trace))
    if (present(cpu_workers)) config%cpu_workers = cpu_workers
    if (present(stages)) config%stages = stages
    if (present(device_memory)) config%device_memory = device_memory
    if (present(max_pending)) config%max_pending = max_pending
    ceria_manager_create = ceria_c_manager_create(config, manager)
  end function

  integer(c_int) function ceria_device_name(manager, device, name) result(status)
    type(c_ptr), intent(in) :: manager
    integer(c_int), intent(in) :: device
    character(:), allocatable, intent(out) :: name
    type(c_ptr) :: string
    name = ''
    status = ceria_c_device_name(manager, device, string)
    if (status == CERIA_OK) call from_c(string, name)
  end function

  integer(c_int) function ceria_register_task(manager, file, entry, defines, kernel) result(status)
    type(c_ptr), intent(in) :: manager
    character(*), intent(in) :: file, entry, defines
    type(c_ptr), intent(out) :: kernel
    status = ceria_c_register_task(manager, to_c(file), to_c(entry), to_c(defines), kernel)
  end function

  integer(c_int) function ceria_register_function(manager, name, function, parameters, count, &
                                                  user, kernel) result(status)
    type(c_ptr), intent(in) :: manager, user
    character(*), intent(in) :: name
    type(c_funptr), value :: function
    type(ceria_parameter), intent(in) :: parameters(*)
    integer(c_int), intent(in) :: count
    type(c_ptr), intent(out) :: kernel
    status = ceria_c_register_function(manager, to_c(name), function, parameters, count, user, &
                                       kernel)
  end function

  integer(c_int) function ceria_kernel_add_file(kernel, file, entry, defines)
    type(c_ptr), intent(in) :: kernel
    character(*), intent(in) :: file, entry, defines
    ceria_kernel_add_file = ceria_c_kernel_add_file(kernel, to_c(file), to_c(entry), to_c(defines))
  end function

  integer(c_int) function ceria_find_task(manager, name, kernel)
    type(c_ptr), intent(in) :: manager
    character(*), intent(in) :: name
    type(c_ptr), intent(out) :: kernel
    ceria_find_task = ceria_c_find_task(manager, to_c(name), kernel)
  end function

  integer(c_int) function ceria_set_symbol(builder, index, name, buffer, mode)
    type(c_ptr), intent(in) :: builder, buffer
    integer(c_int), intent(in) :: index, mode
    character(*), intent(in) :: name
    ceria_set_symbol = ceria_c_set_symbol(builder, index, to_c(name), buffer, mode)
  end function

  integer(c_int) function ceria_set_name(builder, name)
    type(c_ptr), intent(in) :: builder
    character(*), intent(in) :: name
    ceria_set_name = ceria_c_set_name(builder, to_c(name))
  end function

  ! The buffer outlasts the call, so the array must never be a compiler's copy. gfortran passes one
  ! of particles%x or z%im unless the dummy is polymorphic, a pointer or in a BIND(C) procedure. But
  ! a pointer also accepts a copy made for a vector subscript, and for BIND(C) gfortran 12 damages
  ! an allocatable array of particles. INTENT(INOUT) keeps out expressions and vector subscripts.
  integer(c_int) function wrap_array(manager, array, buffer) result(status)
    type(c_ptr), intent(in) :: manager
    class(*), intent(inout), target :: array(..)
    type(c_ptr), intent(out) :: buffer
    buffer = c_null_ptr
    select rank (array)
    rank (0)
      include 'ceria_wrap_cases.inc'
    rank (1)
      include 'ceria_wrap_cases.inc'
    rank (2)
      include 'ceria_wrap_cases.inc'
    rank (3)
      include 'ceria_wrap_cases.inc'
    rank (4)
      include 'ceria_wrap_cases.inc'
    rank (5)
      include 'ceria_wrap_cases.inc'
    rank (6)
      include 'ceria_wrap_cases.inc'
    rank (7)
      include 'ceria_wrap_cases.inc'
    rank (8)
      include 'ceria_wrap_cases.inc'
    rank (9)
      include 'ceria_wrap_cases.inc'
    rank (10)
      include 'ceria_wrap_cases.inc'
    rank (11)
      include 'ceria_wrap_cases.inc'
    rank (12)
      include 'ceria_wrap_cases.inc'
    rank (13)
      include 'ceria_wrap_cases.inc'
    rank (14)
      include 'ceria_wrap_cases.inc'
    rank (15)
      include 'ceria_wrap_cases.inc'
    rank default
      status = ceria_fail(CERIA_INVALID_ARGUMENT, &
                          'ceria_wrap: an assumed-size array has no size; wrap array(1:n)')
    end select
  end function

  ! With BIND(C) the array's strides are counted in bytes, so that a component shows its gaps.
  ! The array is not declared CONTIGUOUS: the compiler would then pass a short-lived copy.
  integer(c_int) function wrap_elements(manager, array, type, buffer) result(status) &
      bind(c, name='')
    type(c_ptr), intent(in) :: manager
    type(*), intent(inout), target :: array(..)
    integer(c_int), intent(in) :: type
    type(c_ptr), intent(out) :: buffer
    buffer = c_null_ptr
    if (size(array, kind=c_size_t) == 0) then
      status = ceria_c_wrap(manager, c_null_ptr, type, 0_c_size_t, buffer)
    else if (is_contiguous(array)) then
      status = ceria_c_wrap(manager, c_loc(array), type, size(array, kind=c_size_t), buffer)
    else
      status = ceria_fail(CERIA_INVALID_ARGUMENT, &
                          'ceria_wrap: the array is not contiguous, as a row or one component '// &
                          'of an array of a derived type is not; wrap all of it, or a copy')
    end if
  end function

  pure function to_c(text) result(string)
    character(*), intent(in) :: text
    character(len_trim(text) + 1, kind=c_char) :: string
    string = trim(text)//c_null_char
  end function

  subroutine from_c(string, text)
    type(c_ptr), intent(in) :: string
    character(:), allocatable, intent(out) :: text
    character(kind=c_char), pointer :: letters(:)
    call c_f_pointer(string, letters, [ceria_c_strlen(string)])
    allocate (character(size(letters)) :: text)
    text = transfer(letters, text)
  end subroutine

end module
