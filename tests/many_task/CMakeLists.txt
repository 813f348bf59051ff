if(NOT TARGET many_task)
  return()
endif()

ceria_add_test(many_task_test program_test.cpp sorter_test.cpp)
target_link_libraries(many_task_test PRIVATE many_task_sort)
add_dependencies(many_task_test many_task)
