ceria_add_example_library(conjugate_gradients_work SOURCES matrix.cpp solver.cpp start.cpp
  KERNELS cg.cl)
ceria_add_example(conjugate_gradients SOURCES main.cpp matrix_market.cpp
  LIBRARIES conjugate_gradients_work)
