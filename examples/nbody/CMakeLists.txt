ceria_add_example(nbody SOURCES main.cpp KERNELS nbody.cl)
# Square roots vectorise only where they need not set errno.
target_compile_options(nbody PRIVATE -fno-math-errno)
