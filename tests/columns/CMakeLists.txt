if(NOT TARGET columns)
  return()
endif()

ceria_add_test(columns_test engine_test.cpp program_test.cpp)
target_link_libraries(columns_test PRIVATE columns_engine)
add_dependencies(columns_test columns)
