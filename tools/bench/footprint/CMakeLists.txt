ceria_add_suite(footprint footprint.cpp)
ceria_embed_kernels(bench_footprint FILES count.cl)
target_include_directories(bench_footprint PRIVATE ${PROJECT_SOURCE_DIR})
