find_package(OpenMP COMPONENTS CXX)
if(OpenMP_CXX_FOUND AND TARGET ceria-compiler)
  ceria_add_suite(portable portable_suite.cpp cases.cpp on_gpu.cpp plain_calls.cpp plain.cpp
    by_nvcc.cu)
  target_link_libraries(bench_portable PRIVATE OpenMP::OpenMP_CXX)
  set_source_files_properties(plain.cpp PROPERTIES COMPILE_OPTIONS -O3 SKIP_UNITY_BUILD_INCLUSION ON)
  ceria_embed_kernels(bench_portable FILES portable.cl add_one.cl add_one.cu mix.cl)
endif()
