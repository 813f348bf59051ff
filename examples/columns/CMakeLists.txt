find_package(hwy REQUIRED)

# The library: columns, queries and the engine.
ceria_add_example_library(columns_engine
  SOURCES approximation.cpp column.cpp engine.cpp plan.cpp refinement.cpp tallies.cpp
  KERNELS operators.cl packed.cl)

# Generated tables and their queries, for the program and the benchmark.
ceria_add_example_library(columns_workloads
  SOURCES plain_scan.cpp sample_data.cpp workloads.cpp
  LIBRARIES hwy::hwy)
# Highway includes this file again for each instruction set.
set_source_files_properties(plain_scan.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

ceria_add_example(columns SOURCES column_files.cpp main.cpp
  LIBRARIES columns_engine columns_workloads)
