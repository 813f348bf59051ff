find_package(OpenCL REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_library(bench_harness STATIC session.cpp opencl.cpp)
ceria_set_warnings(bench_harness)
target_include_directories(bench_harness PUBLIC ..)
target_compile_definitions(bench_harness PUBLIC BENCH_HAS_CUDA=$<BOOL:${CERIA_BENCH_HAS_CUDA}>)
target_link_libraries(bench_harness PUBLIC Ceria::ceria OpenCL::OpenCL)

add_executable(ceria-bench main.cpp)
ceria_set_warnings(ceria-bench)
target_link_libraries(ceria-bench PRIVATE bench_harness CLI11::CLI11 nlohmann_json::nlohmann_json)
# Nothing here is timed, and the two libraries are slow to optimise.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
