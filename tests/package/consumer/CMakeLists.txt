# A user's project. With CERIA_URL it fetches Ceria; otherwise it finds an installed one.
cmake_minimum_required(VERSION 3.22)
project(Consumer LANGUAGES C Fortran)

if(CERIA_URL)
  enable_language(CXX)

  function(describe_settings result)
    get_directory_property(options COMPILE_OPTIONS)
    get_directory_property(definitions COMPILE_DEFINITIONS)
    set(${result} "${options}|${definitions}|${CMAKE_BUILD_TYPE}|${BUILD_SHARED_LIBS}"
      "${CMAKE_C_FLAGS}|${CMAKE_CXX_FLAGS}|${CMAKE_CXX_STANDARD}|${CMAKE_CXX_EXTENSIONS}"
      "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}|${CMAKE_INSTALL_RPATH}|${CMAKE_MODULE_PATH}" PARENT_SCOPE)
  endfunction()

  describe_settings(before)
  include(FetchContent)
  FetchContent_Declare(Ceria GIT_REPOSITORY ${CERIA_URL} GIT_TAG main)
  FetchContent_MakeAvailable(Ceria)
  describe_settings(after)

  get_target_property(options Ceria::ceria INTERFACE_COMPILE_OPTIONS)
  if(options OR NOT before STREQUAL after)
    message(FATAL_ERROR "Ceria changes its parent's settings: ${before} to ${after}, ${options}")
  endif()
  get_directory_property(folders DIRECTORY ${ceria_SOURCE_DIR} SUBDIRECTORIES)
  if("${folders};" MATCHES "/(tests|examples|tools);")
    message(FATAL_ERROR "Ceria adds more than its library: ${folders}")
  endif()
else()
  find_package(Ceria 0.1 REQUIRED COMPONENTS fortran)
endif()

add_executable(from_cpp twice.cpp)
add_executable(from_c saxpy.c)
add_executable(from_fortran saxpy.f90)
target_link_libraries(from_cpp PRIVATE Ceria::ceria)
target_link_libraries(from_c PRIVATE Ceria::ceria)
target_link_libraries(from_fortran PRIVATE Ceria::fortran)
ceria_embed_kernels(from_cpp FILES twice.cl)
ceria_embed_kernels(from_c FILES saxpy.cl)
ceria_embed_kernels(from_fortran FILES saxpy.cl)

if(TARGET Ceria::ceria-compiler)
  add_executable(precompiled twice.cpp)
  target_link_libraries(precompiled PRIVATE Ceria::ceria)
  ceria_embed_kernels(precompiled COMPILE twice.cl)
endif()
