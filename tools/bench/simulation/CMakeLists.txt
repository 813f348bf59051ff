ceria_add_suite(simulation ranks.cpp simulation.cpp cuda_loop.cu)
target_link_libraries(bench_simulation PRIVATE heat_work)
target_link_libraries(ceria-bench PRIVATE heat_work)

# The programs that the suite starts through mpirun.
if(TARGET Ceria::mpi)
  add_executable(ceria-bench-messages message_costs.cpp)
  ceria_set_warnings(ceria-bench-messages)
  target_link_libraries(ceria-bench-messages PRIVATE Ceria::mpi)
  add_dependencies(ceria-bench ceria-bench-messages heat)
endif()
