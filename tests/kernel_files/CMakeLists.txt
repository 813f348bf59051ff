ceria_add_test(kernel_files_test source_test.cpp store_test.cpp compiler_text_test.cpp
  registration_test.cpp arguments_test.cpp cache_test.cpp tool_test.cpp flags_test.cpp
  drivers_test.cpp)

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

# PoCL under the name of NVIDIA's OpenCL driver, in a folder of its own.
add_library(stand_in_driver MODULE stand_in_driver.cpp)
ceria_set_warnings(stand_in_driver)
target_link_libraries(stand_in_driver PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(stand_in_driver PROPERTIES OUTPUT_NAME nvidia-opencl SUFFIX .so.1
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/stand-in)

target_link_libraries(kernel_files_test PRIVATE kernel_files_archive)
target_link_options(kernel_files_test PRIVATE "LINKER:--export-dynamic")
ceria_embed_kernels(kernel_files_test FILES foreign.cl)
add_dependencies(kernel_files_test kernel_files_plugin stand_in_driver)
if(TARGET ceria_tool)
  add_dependencies(kernel_files_test ceria_tool)
endif()

# What is not about a driver holds on the workers too.
if(TARGET ceria-compiler)
  gtest_discover_tests(kernel_files_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
    TEST_PREFIX OnWorkers.
    TEST_FILTER "Registration.*:Arguments.*:KernelFlags.*:Cache.*-*OfUnknownSize*:*AgainstTheDevice"
    PROPERTIES TIMEOUT 120 ENVIRONMENT CERIA_COMPILER=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/ceria-compiler)
endif()
