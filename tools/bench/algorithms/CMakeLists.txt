ceria_add_suite(algorithms algorithms_suite.cpp by_cub.cu)
ceria_bench_text(bench_algorithms scrambled.cl)
