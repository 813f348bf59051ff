ceria_add_example_library(heat_work SOURCES core.cpp plate.cpp KERNELS heat.cl)
ceria_add_example(heat SOURCES main.cpp ranks.cpp snapshots.cpp
  LIBRARIES heat_work $<TARGET_NAME_IF_EXISTS:ceria_mpi>)
target_compile_definitions(heat PRIVATE HEAT_HAS_MPI=$<TARGET_EXISTS:ceria_mpi>)
