ceria_add_suite(kernels kernels_suite.cpp)
ceria_embed_kernels(bench_kernels FILES tiled_product.cl tiled_product.cu)
