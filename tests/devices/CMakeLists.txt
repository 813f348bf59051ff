ceria_add_test(devices_test data_test.cpp exit_test.cpp hand_over_test.cpp out_test.cpp
  overwrite_test.cpp pinning_test.cpp reduce_test.cpp split_test.cpp tracing_test.cpp
  wrapped_test.cpp)
target_link_libraries(devices_test PRIVATE ceria_fake_device)
ceria_embed_kernels(devices_test FILES cells.cl cells.cu loops.cl reductions.cl reductions.cu)

add_library(static_manager MODULE static_manager.cpp)
ceria_embed_kernels(static_manager FILES loops.cl)
ceria_set_warnings(static_manager)
target_link_libraries(static_manager PRIVATE Ceria::ceria)
set_target_properties(static_manager PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

add_executable(plugin_host plugin_host.cpp)
ceria_set_warnings(plugin_host)
target_link_libraries(plugin_host PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(devices_test static_manager plugin_host)
