ceria_add_suite(solver solver.cpp small_steps.cpp sums.cpp cuda_solver.cu cuda_steps.cu cuda_heat.cu)
ceria_bench_text(bench_solver small_steps.cl)
target_link_libraries(bench_solver PRIVATE conjugate_gradients_work implicit_heat_work)
target_link_libraries(ceria-bench PRIVATE conjugate_gradients_work implicit_heat_work)
