ceria_add_example_library(mandelbrot_work SOURCES mandelbrot.cpp KERNELS mandelbrot.cl)
# Without fused multiply-adds, the CPU and every device give the same picture.
target_compile_options(mandelbrot_work PRIVATE -ffp-contract=off)
ceria_add_example(mandelbrot SOURCES main.cpp LIBRARIES mandelbrot_work)
