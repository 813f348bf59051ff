ceria_add_example_library(heat_work SOURCES core.cpp heat_cpu.cpp plate.cpp KERNELS heat.cl heat.cu)
ceria_add_example(heat SOURCES main.cpp snapshots.cpp LIBRARIES heat_work)
