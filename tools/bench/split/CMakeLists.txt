ceria_add_suite(split loops.cpp placement.cpp split.cpp words.cpp)
ceria_embed_kernels(bench_split FILES split_loops.cl)
ceria_bench_text(bench_split ${CMAKE_CURRENT_SOURCE_DIR}/split_loops.cl)

set(works word_count_work mandelbrot_work fft_work)
target_link_libraries(bench_split PRIVATE ${works})
target_link_libraries(ceria-bench PRIVATE ${works})
add_dependencies(ceria-bench word_count)
