ceria_add_suite(stream stream.cpp)
ceria_bench_text(bench_stream scramble.cl)
