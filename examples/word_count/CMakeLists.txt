find_package(hwy REQUIRED)

ceria_add_example_library(word_count_work
  SOURCES counter.cpp summary.cpp KERNELS word_count.cl LIBRARIES hwy::hwy)
ceria_add_example(word_count SOURCES main.cpp LIBRARIES word_count_work)
