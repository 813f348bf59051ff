ceria_add_example(twice SOURCES main.cpp KERNELS twice.cl)
