# These need no driver, so that the sanitizers see all of what they run.
ceria_add_test(runtime_test
  completion_test.cpp failure_test.cpp nesting_test.cpp order_test.cpp process_test.cpp
  progress_test.cpp replay_test.cpp workers_test.cpp)
set_target_properties(runtime_test PROPERTIES UNITY_BUILD ON)

# The sanitizers bring allocators of their own.
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  ceria_add_test(allocation_test allocation_test.cpp)
endif()
