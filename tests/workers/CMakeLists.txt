if(TARGET ceria-compiler)
  ceria_add_test(workers_test files_test.cpp compiler_test.cpp lock_step_test.cpp
    macro_headers_test.cpp precompiled_test.cpp)
  ceria_embed_kernels(workers_test COMPILE compiled/product.cl INCLUDE_DIRS compiled/include
    FLAGS "" "-DA=3 -DB=5 -cl-mad-enable" "-DH=\\\"other.h\\\"" FILES compiled/other.h)
  ceria_embed_kernels(workers_test COMPILE compiled/size.cu INSTANCES "size<double>")
  target_link_libraries(workers_test PRIVATE ceria_fake_device)
endif()
