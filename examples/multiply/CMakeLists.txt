ceria_add_example(multiply SOURCES main.cpp KERNELS multiply.cl)
