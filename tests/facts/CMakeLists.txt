if(NOT TARGET ceria-compiler)
  return()
endif()

# Long runs spend their time here, so it is optimised, unlike the tests.
add_library(ceria_generated_kernels STATIC
  cases.cpp expressions.cpp kernels.cpp oracle.cpp printer.cpp statements.cpp syntax.cpp)
ceria_set_warnings(ceria_generated_kernels)
target_compile_options(ceria_generated_kernels PRIVATE -O1)
target_include_directories(ceria_generated_kernels PUBLIC ${PROJECT_SOURCE_DIR})

ceria_add_test(facts_test
  cut_runs_test.cpp generated_test.cpp pieces.cpp properties.cpp soundness_test.cpp verdict_test.cpp)
target_link_libraries(facts_test PRIVATE ceria_generated_kernels)
add_dependencies(facts_test ceria-compiler)
