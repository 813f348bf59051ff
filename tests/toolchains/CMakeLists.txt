# Programs with CUDA code of their own have nvcc compile the public headers.
find_program(CERIA_NVCC nvcc HINTS /usr/local/cuda/bin)
add_test(NAME Toolchains.PublicHeadersCompileUnderNvccWithoutAWarning
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/headers_under_nvcc ${CERIA_NVCC}
    "$<$<TARGET_EXISTS:Ceria::mpi>:${MPI_CXX_HEADER_DIR}>")
set_tests_properties(Toolchains.PublicHeadersCompileUnderNvccWithoutAWarning PROPERTIES
  SKIP_RETURN_CODE 77 TIMEOUT 300)

file(CONFIGURE OUTPUT old-hwloc/hwloc.h CONTENT "#define HWLOC_API_VERSION 0x00020000\n")
add_test(NAME Toolchains.AnOldHwlocIsRefusedWithTheVersionNeeded
  COMMAND ${CMAKE_COMMAND} -S ${PROJECT_SOURCE_DIR} -B old-hwloc/build -G ${CMAKE_GENERATOR}
    -DHwloc_INCLUDE_DIR=${CMAKE_CURRENT_BINARY_DIR}/old-hwloc)
set_tests_properties(Toolchains.AnOldHwlocIsRefusedWithTheVersionNeeded PROPERTIES
  PASS_REGULAR_EXPRESSION "Hwloc:.*version.*\"2.0\".*least.*\"2.1\"")
