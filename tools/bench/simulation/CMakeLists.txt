ceria_add_suite(simulation simulation.cpp cuda_loop.cu)
target_link_libraries(bench_simulation PRIVATE heat_work)
target_link_libraries(ceria-bench PRIVATE heat_work)
