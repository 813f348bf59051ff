ceria_add_example(particles SOURCES main.cpp reference.cpp KERNELS particles.cl)
