ceria_add_suite(tasks suite.cpp task_graph.cpp metg.cpp on_ceria.cpp on_tbb.cpp)
find_package(TBB REQUIRED)
target_link_libraries(bench_tasks PRIVATE TBB::tbb)

# A peer that is found adds its file and defines BENCH_HAS_<PEER>.
function(add_peer peer source)
  target_sources(bench_tasks PRIVATE ${source})
  target_compile_definitions(bench_tasks PRIVATE BENCH_HAS_${peer})
  target_link_libraries(bench_tasks PRIVATE ${ARGN})
endfunction()

if(CERIA_TASKFLOW_INCLUDE)
  add_peer(TASKFLOW on_taskflow.cpp)
  target_include_directories(bench_tasks SYSTEM PRIVATE ${CERIA_TASKFLOW_INCLUDE})
endif()

find_package(OpenMP COMPONENTS CXX)
if(OpenMP_CXX_FOUND)
  add_peer(OPENMP on_openmp.cpp OpenMP::OpenMP_CXX)
endif()

find_package(PkgConfig)
if(PKG_CONFIG_FOUND)
  list(PREPEND CMAKE_PREFIX_PATH ${CERIA_PEERS_DIR}/starpu)
  pkg_search_module(STARPU QUIET IMPORTED_TARGET GLOBAL starpu-1.4 starpu-1.3)
endif()
if(STARPU_FOUND)
  add_peer(STARPU on_starpu.cpp PkgConfig::STARPU)
endif()
