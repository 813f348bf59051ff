cmake_minimum_required(VERSION 3.22)
project(Ceria VERSION 0.1.0 DESCRIPTION "A task runtime for CPUs and GPUs" LANGUAGES C CXX)

option(CERIA_BUILD_PROGRAMS "Build the ceria tool and the examples" ${PROJECT_IS_TOP_LEVEL})
option(CERIA_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(CERIA_BUILD_BENCH "Build ceria-bench" OFF)
option(CERIA_WERROR "Treat warnings as errors" OFF)

include(GNUInstallDirs)
include(cmake/CeriaTargets.cmake)

add_subdirectory(TaskManager)
add_subdirectory(Cpu)
add_subdirectory(Gpu)
add_subdirectory(Runtime)

if(CERIA_BUILD_PROGRAMS)
  add_subdirectory(examples)
  add_subdirectory(tools)
endif()
if(CERIA_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
