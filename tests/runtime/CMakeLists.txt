# These need no driver, so that the sanitizers see all of what they run.
ceria_add_test(runtime_test
  completion_test.cpp ending_test.cpp failure_test.cpp family_test.cpp float_mode_test.cpp
  in_task_test.cpp interpreter_test.cpp moved_view_test.cpp nesting_test.cpp order_test.cpp
  process_test.cpp progress_test.cpp replay_test.cpp unheard_test.cpp workers_test.cpp)
set_target_properties(runtime_test PROPERTIES UNITY_BUILD ON)

# The sanitizers bring allocators of their own.
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  ceria_add_test(allocation_test allocation_test.cpp exhaustion_test.cpp growth_test.cpp heap.cpp)
  target_link_libraries(allocation_test PRIVATE ceria_fake_device)
endif()

# These look at every thread of their process, so they have one to themselves.
add_executable(threads_program threads_program.cpp)
ceria_set_warnings(threads_program)
target_link_libraries(threads_program PRIVATE ceria_internal)
ceria_add_test(threads_test threads_test.cpp)
target_link_libraries(threads_test PRIVATE ceria_fake_device)
add_dependencies(threads_test threads_program)
