# The code of the README and the docs, as one program on the public interface.
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
set(source ${CMAKE_CURRENT_BINARY_DIR}/docs_code.cpp)
add_custom_command(OUTPUT ${source}
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DOUTPUT=${source}
    -DWITH_MPI=$<TARGET_EXISTS:Ceria::mpi> -P ${CMAKE_CURRENT_SOURCE_DIR}/extract.cmake
  DEPENDS extract.cmake ${pages}
  VERBATIM)

add_executable(docs_test ${source})
ceria_set_warnings(docs_test)
target_compile_options(docs_test PRIVATE -O0)
target_include_directories(docs_test PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(docs_test PRIVATE Ceria::ceria $<TARGET_NAME_IF_EXISTS:Ceria::mpi>)
# The source does not exist before the build, so clang-tidy cannot read it.
set_target_properties(docs_test PROPERTIES EXPORT_COMPILE_COMMANDS OFF UNITY_BUILD OFF)

add_test(NAME Docs.ProgramsRun COMMAND docs_test)
set_tests_properties(Docs.ProgramsRun PROPERTIES
  TIMEOUT 120 ENVIRONMENT XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/test-cache)

add_test(NAME Docs.ChartShowsTheResults
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/chart_test ${PROJECT_SOURCE_DIR}/tools/chart)
