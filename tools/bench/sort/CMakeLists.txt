find_package(TBB REQUIRED)

ceria_add_suite(sort sort.cpp cuda_sorts.cu)
target_link_libraries(bench_sort PRIVATE many_task_sort TBB::tbb)
target_link_libraries(ceria-bench PRIVATE many_task_sort)
