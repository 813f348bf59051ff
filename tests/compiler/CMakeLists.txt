if(NOT TARGET ceria-compiler)
  return()
endif()

# These tests run the program and load its code, as a client does. They need nothing of the runtime.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(compiler_tests ${sources})
ceria_set_warnings(compiler_tests)
target_compile_options(compiler_tests PRIVATE -O0)
target_compile_definitions(compiler_tests PRIVATE
  CERIA_INCLUDE_DIR="${PROJECT_SOURCE_DIR}/TaskManager/include")
target_link_libraries(compiler_tests PRIVATE
  ceria_compiler_client GTest::gmock GTest::gtest_main Threads::Threads ${CMAKE_DL_LIBS})
add_dependencies(compiler_tests ceria-compiler)
if(CMAKE_UNITY_BUILD)
  set_target_properties(compiler_tests PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
else()
  target_precompile_headers(compiler_tests PRIVATE <gmock/gmock.h>)
endif()
gtest_discover_tests(compiler_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
  TEST_PREFIX Compiler. NO_PRETTY_VALUES PROPERTIES TIMEOUT 120)
