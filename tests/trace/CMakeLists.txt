if(TARGET ceria_tool)
  ceria_add_test(trace_test trace_test.cpp)
  add_dependencies(trace_test ceria_tool)
endif()
