find_package(hwy REQUIRED)

ceria_add_example_library(many_task_sort
  SOURCES buckets.cpp device_sort.cpp keys.cpp sorter.cpp
  KERNELS merge_sort.cl
  LIBRARIES hwy::hwy_contrib)
# The loops over keys are written to vectorise, and read floats as words.
target_compile_options(many_task_sort PRIVATE -ftree-vectorize -fno-strict-aliasing)

ceria_add_example(many_task SOURCES main.cpp LIBRARIES many_task_sort)
