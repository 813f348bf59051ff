! What wrap_array in ceria.f90 does for each rank. SELECT TYPE takes no array of assumed rank.
      select type (array)
      type is (integer(c_int32_t))
        status = wrap_elements(manager, array, CERIA_I32, buffer)
      type is (integer(c_int64_t))
        status = wrap_elements(manager, array, CERIA_I64, buffer)
      type is (real(c_float))
        status = wrap_elements(manager, array, CERIA_F32, buffer)
      type is (real(c_double))
        status = wrap_elements(manager, array, CERIA_F64, buffer)
      class default
        status = ceria_fail(CERIA_INVALID_ARGUMENT, 'ceria_wrap: the array does not hold 32- or '// &
                            '64-bit integers or reals; pass c_loc(array), a type and a count')
      end select
