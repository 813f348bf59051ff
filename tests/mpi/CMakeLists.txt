if(NOT TARGET Ceria::mpi)
  return()
endif()

# What each rank runs. mpi_test starts it through mpirun.
add_executable(mpi_ranks late_rank.cpp ranks.cpp)
ceria_set_warnings(mpi_ranks)
target_compile_options(mpi_ranks PRIVATE -O0)
target_include_directories(mpi_ranks PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(mpi_ranks PRIVATE Ceria::mpi GTest::gtest)

ceria_add_test(mpi_test mpi_test.cpp)
target_compile_definitions(mpi_test PRIVATE HAS_COMPILER=$<TARGET_EXISTS:ceria-compiler>)
add_dependencies(mpi_test mpi_ranks)
if(TARGET heat)
  add_dependencies(mpi_test heat)
endif()
