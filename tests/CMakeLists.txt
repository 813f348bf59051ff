find_package(GTest REQUIRED)
include(GoogleTest)

# The tests see PoCL and NVIDIA's driver, whatever else the machine has, unless OCL_ICD_VENDORS says
# otherwise. This is for programs that ctest starts; support/main.cpp does the same.
set(vendors ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/vendors)
file(CONFIGURE OUTPUT ${vendors}/pocl.icd CONTENT "libpocl.so.2\n")
file(CONFIGURE OUTPUT drivers.cmake CONTENT "set(ENV{OPENCL_VENDOR_PATH} [[${vendors}]])\n")
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${CMAKE_CURRENT_BINARY_DIR}/drivers.cmake)

# Tests are built without optimisation, and share one precompiled header.
add_library(ceria_test_support STATIC support/main.cpp)
ceria_set_warnings(ceria_test_support)
target_compile_options(ceria_test_support PUBLIC -O0)
target_link_libraries(ceria_test_support PUBLIC ceria_internal GTest::gtest)
target_precompile_headers(ceria_test_support PRIVATE <gtest/gtest.h> <ceria/ceria.hpp>)

add_library(ceria_fake_device STATIC support/fake_device.cpp)
ceria_set_warnings(ceria_fake_device)
target_compile_options(ceria_fake_device PRIVATE -O1)
target_link_libraries(ceria_fake_device PUBLIC ceria_internal GTest::gtest)

# A GoogleTest program of the given sources. Each of its tests has a time-out.
function(ceria_add_test target)
  add_executable(${target} ${ARGN})
  ceria_set_warnings(${target})
  target_link_libraries(${target} PRIVATE ceria_test_support)
  target_precompile_headers(${target} REUSE_FROM ceria_test_support)
  gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
    NO_PRETTY_VALUES PROPERTIES TIMEOUT 300)
endfunction()

set_target_properties(ceria_test_support PROPERTIES POSITION_INDEPENDENT_CODE OFF)

set(CERIA_TEST_FOLDERS "" CACHE STRING "The folders of the tests to build; empty for all")
ceria_add_subdirectories(${CERIA_TEST_FOLDERS})
