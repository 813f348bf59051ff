# ceria-bench. Each subfolder but harness/ is a suite, and its CMakeLists.txt calls ceria_add_suite.

set(CERIA_BENCH_SUITES "" CACHE STRING "The folders of the suites to build; empty for all")
option(CERIA_BENCH_CUDA "Build the peers that need nvcc, where there is one" ON)
set(CERIA_PEERS_DIR ${PROJECT_SOURCE_DIR}/.peers CACHE PATH "Where tools/fetch-peers put the peers")

# CERIA_BENCH_HAS_CUDA: suites may list .cu sources.
set(CERIA_BENCH_HAS_CUDA OFF)
if(CERIA_BENCH_CUDA)
  find_program(CMAKE_CUDA_COMPILER nvcc HINTS ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin)
  if(CMAKE_CUDA_COMPILER)
    set(CMAKE_CUDA_ARCHITECTURES 90 CACHE STRING "The GPUs that nvcc builds the peers for")
    enable_language(CUDA)
    set(CERIA_BENCH_HAS_CUDA ON)
  endif()
endif()

# Each is false where the peer is absent.
find_path(CERIA_TASKFLOW_INCLUDE taskflow/taskflow.hpp HINTS ${CERIA_PEERS_DIR}/include)
find_path(CERIA_CUDASTF_INCLUDE cuda/experimental/stf.cuh
  HINTS ${CERIA_PEERS_DIR} PATH_SUFFIXES include include/cccl)

# One StarPU for all suites: the sizes of its structs depend on how it was configured.
find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND)
  list(PREPEND CMAKE_PREFIX_PATH ${CERIA_PEERS_DIR}/starpu)
  pkg_search_module(STARPU QUIET IMPORTED_TARGET GLOBAL starpu-1.4 starpu-1.3)
endif()

add_subdirectory(harness)

# An object library `bench_<name>` of the sources, linked into ceria-bench. Its .cu sources are
# left out where there is no nvcc; the macro BENCH_HAS_CUDA is 1 or 0.
function(ceria_add_suite name)
  set(sources ${ARGN})
  if(NOT CERIA_BENCH_HAS_CUDA)
    list(FILTER sources EXCLUDE REGEX "\\.cu$")
  endif()
  add_library(bench_${name} OBJECT ${sources})
  ceria_set_warnings(bench_${name})
  target_compile_options(bench_${name} PRIVATE
    "$<$<COMPILE_LANGUAGE:CUDA>:-std=c++20;--extended-lambda;--expt-relaxed-constexpr>")
  target_link_libraries(bench_${name} PRIVATE bench_harness)
  target_link_libraries(ceria-bench PRIVATE bench_${name})
endfunction()

# For baselines that compile a kernel file themselves: `ceria_bench_text(target path/light.cl)`
# gives the target a header "light_cl.hpp" with the file's text as `bench::light_cl`.
function(ceria_bench_text target file)
  ceria_add_text(${target} bench ${file})
endfunction()

ceria_add_subdirectories(${CERIA_BENCH_SUITES})
