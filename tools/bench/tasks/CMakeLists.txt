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

if(STARPU_FOUND)
  add_peer(STARPU on_starpu.cpp PkgConfig::STARPU)
endif()
