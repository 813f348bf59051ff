ceria_add_suite(launch launch.cpp plain_opencl.cpp plain_cuda.cu)
ceria_embed_kernels(bench_launch FILES launch_kernels.cl launch_kernels.cu)
ceria_bench_text(bench_launch launch_kernels.cl)

if(STARPU_FOUND)
  target_sources(bench_launch PRIVATE starpu_chain.cpp)
  set_source_files_properties(starpu_chain.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_link_libraries(bench_launch PRIVATE PkgConfig::STARPU)
  target_compile_definitions(bench_launch PRIVATE BENCH_LAUNCH_STARPU)
endif()

# CUDASTF calls the driver directly. In a library of its own those calls are bound at their first
# use, so that ceria-bench also starts on a machine without a driver.
if(CERIA_BENCH_HAS_CUDA AND CERIA_CUDASTF_INCLUDE)
  add_library(bench_cudastf SHARED cudastf.cu)
  target_include_directories(bench_cudastf PRIVATE ${CERIA_CUDASTF_INCLUDE})
  target_compile_options(bench_cudastf PRIVATE --extended-lambda --expt-relaxed-constexpr)
  target_link_options(bench_cudastf PRIVATE LINKER:-z,lazy INTERFACE LINKER:--allow-shlib-undefined)
  target_link_libraries(bench_launch PUBLIC bench_cudastf)
  target_compile_definitions(bench_launch PRIVATE BENCH_LAUNCH_CUDASTF)
endif()
