# The library does not export its argument check, so the suite compiles the same files.
set(root ${PROJECT_SOURCE_DIR}/TaskManager)
file(GLOB check CONFIGURE_DEPENDS
  ${root}/kernel/argument_check*.cpp ${root}/kernel/number*.cpp ${root}/base/text*.cpp)
ceria_add_suite(kernels kernels_suite.cpp ${check})
target_include_directories(bench_kernels PRIVATE ${PROJECT_SOURCE_DIR})
# One unity file would let the compiler fold the check into the timed loop.
set_source_files_properties(kernels_suite.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
ceria_embed_kernels(bench_kernels FILES tiled_product.cl tiled_product.cu)
