find_package(TBB REQUIRED)
find_package(hwy REQUIRED)

ceria_add_suite(sort sort.cpp sample_sort.cpp cuda_sorts.cu)
target_link_libraries(bench_sort PRIVATE many_task_sort TBB::tbb hwy::hwy_contrib)
target_link_libraries(ceria-bench PRIVATE many_task_sort)
