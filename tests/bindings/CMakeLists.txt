ceria_add_test(bindings_tests c_interface_test.cpp)

if(TARGET saxpy_c)
  target_sources(bindings_tests PRIVATE examples_test.cpp)
  target_compile_definitions(bindings_tests PRIVATE HAS_COMPILER=$<TARGET_EXISTS:ceria-compiler>)
  add_dependencies(bindings_tests saxpy_c)
endif()
if(TARGET saxpy_fortran)
  add_dependencies(bindings_tests saxpy_fortran)

  add_executable(fortran_test fortran_test.f90)
  ceria_set_warnings(fortran_test)
  target_link_libraries(fortran_test PRIVATE Ceria::fortran)
  add_test(NAME Fortran.Module COMMAND fortran_test)
  set_tests_properties(Fortran.Module PROPERTIES TIMEOUT 120
    ENVIRONMENT XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/test-cache)
endif()
