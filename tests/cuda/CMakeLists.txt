ceria_add_test(cuda_tests compiler_test.cpp grid_test.cpp kernel_test.cpp native_test.cpp
  replay_test.cpp capture_test.cpp files_test.cpp stream_test.cpp tables_test.cpp)
ceria_embed_kernels(cuda_tests FILES kernels/basic.cu kernels/basic.cl kernels/types.cu
  kernels/headers.cu kernels/tables.cu)
set_source_files_properties(compiler_test.cpp PROPERTIES
  COMPILE_DEFINITIONS "CERIA_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\"")

find_package(CUDAToolkit QUIET)
if(CUDAToolkit_FOUND)
  target_sources(cuda_tests PRIVATE abi_test.cpp)
  list(TRANSFORM CUDAToolkit_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE flags)
  set_source_files_properties(abi_test.cpp PROPERTIES
    COMPILE_OPTIONS "${flags}" SKIP_UNITY_BUILD_INCLUSION ON)
endif()
