if(TARGET cholesky)
  ceria_add_test(cholesky_tests cholesky_test.cpp ../../examples/cholesky/test_matrix.cpp)
  add_dependencies(cholesky_tests cholesky)
endif()
