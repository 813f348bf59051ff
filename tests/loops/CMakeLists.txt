if(TARGET ceria-compiler)
  ceria_add_test(loops_test late_test.cpp sums_test.cpp while_test.cpp)
  ceria_embed_kernels(loops_test FILES loops.cl loops.cu rounding.cl)
endif()
