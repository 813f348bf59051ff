ceria_add_test(kernel_files_test source_test.cpp store_test.cpp compiler_text_test.cpp
  registration_test.cpp arguments_test.cpp cache_test.cpp tool_test.cpp)

# Nothing else refers to this library's one object.
add_library(kernel_files_archive STATIC)
ceria_embed_kernels(kernel_files_archive FILES embedded/mark.cl INCLUDE_DIRS embedded/include)
ceria_set_warnings(kernel_files_archive)

# A plugin that takes Ceria from the program that loads it.
add_library(kernel_files_plugin MODULE)
ceria_embed_kernels(kernel_files_plugin FILES embedded/plugin.cl)
ceria_set_warnings(kernel_files_plugin)
set_target_properties(kernel_files_plugin PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

target_link_libraries(kernel_files_test PRIVATE kernel_files_archive)
target_link_options(kernel_files_test PRIVATE "LINKER:--export-dynamic")
ceria_embed_kernels(kernel_files_test FILES foreign.cl)
add_dependencies(kernel_files_test kernel_files_plugin)
if(TARGET ceria_tool)
  add_dependencies(kernel_files_test ceria_tool)
endif()
