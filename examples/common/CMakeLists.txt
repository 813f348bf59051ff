find_package(CLI11 REQUIRED)
find_package(PNG REQUIRED)

add_library(ceria_example_common STATIC command_line.cpp memory.cpp output_file.cpp png.cpp
  report.cpp)
ceria_set_warnings(ceria_example_common)
target_compile_features(ceria_example_common PUBLIC cxx_std_20)
target_compile_definitions(ceria_example_common PUBLIC HAS_COMPILER=$<TARGET_EXISTS:ceria-compiler>)
target_include_directories(ceria_example_common PUBLIC
  ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/TaskManager/include)
target_link_libraries(ceria_example_common PRIVATE CLI11::CLI11 PNG::PNG Threads::Threads)
# Parsing options takes no time, and optimising CLI11 does.
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_OPTIONS -O0)

# ceria_add_example_library(target SOURCES ... [KERNELS ...] [LIBRARIES ...])
# An example's work, for its program and the benchmark to share. It is an object library, so that
# embedded kernels reach whatever links it directly; that target also links Ceria itself.
function(ceria_add_example_library target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;KERNELS;LIBRARIES")
  add_library(${target} OBJECT ${arg_SOURCES})
  ceria_set_warnings(${target})
  target_link_libraries(${target} PUBLIC ceria_example_common ${arg_LIBRARIES})
  if(arg_KERNELS)
    ceria_embed_kernels(${target} FILES ${arg_KERNELS})
  endif()
endfunction()

# ceria_add_example(name SOURCES ... [KERNELS ...] [LIBRARIES ...])
# A program with its kernels embedded, installed in bin/.
function(ceria_add_example name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;KERNELS;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  ceria_set_warnings(${name})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} ceria_example_common Ceria::ceria)
  if(arg_KERNELS)
    ceria_embed_kernels(${name} FILES ${arg_KERNELS})
  endif()
  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(${name} PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
  install(TARGETS ${name} RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR})
endfunction()
