if(TARGET ceria-compiler)
  ceria_add_test(workers_test files_test.cpp compiler_test.cpp lock_step_test.cpp
    macro_headers_test.cpp)
  target_link_libraries(workers_test PRIVATE ceria_fake_device)
endif()
