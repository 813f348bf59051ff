if(TARGET ceria-compiler)
  ceria_add_test(workers_test files_test.cpp compiler_test.cpp lock_step_test.cpp
    macro_headers_test.cpp precompiled_test.cpp bounds_test.cpp modes_test.cpp cutting_test.cpp
    own_code_test.cpp races_test.cpp reductions_test.cpp)
  ceria_embed_kernels(workers_test COMPILE compiled/product.cl INCLUDE_DIRS compiled/include
    FLAGS "" "-DA=3 -DB=5 -cl-mad-enable -w" "-DH=\\\"other.h\\\"")
  ceria_embed_kernels(workers_test COMPILE compiled/size.cu compiled/count.cu
    INSTANCES "size<double>" "count<3>")
  ceria_embed_kernels(workers_test COMPILE compiled/search.cl FILES compiled/include/listed.h
    INCLUDE_DIRS compiled/include)
  target_link_libraries(workers_test PRIVATE ceria_fake_device)
endif()
