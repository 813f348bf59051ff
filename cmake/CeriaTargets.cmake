# Settings that all of Ceria's own targets share. Nothing here reaches a parent project.

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  endif()
  option(BUILD_SHARED_LIBS "Build a shared library" ON)

  # Installed programs find the library wherever the prefix is moved to.
  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  list(APPEND CMAKE_INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_CXX_EXTENSIONS OFF)

function(ceria_set_warnings target)
  target_compile_features(${target} PRIVATE cxx_std_20)
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wshadow;$<$<BOOL:${CERIA_WERROR}>:-Werror>>"
    "$<$<COMPILE_LANG_AND_ID:Fortran,GNU>:-Wall;-Wno-unused-dummy-argument;$<$<BOOL:${CERIA_WERROR}>:-Werror>>")
  # In a unity build each file sees the others' private names, and GCC takes it for a header.
  if(CMAKE_UNITY_BUILD)
    target_compile_options(${target} PRIVATE
      "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage;-Wno-shadow;-Wshadow=local>"
      "$<$<COMPILE_LANG_AND_ID:CXX,Clang>:-Wno-shadow>")
  endif()
endfunction()

# ceria_add_room(<target> <folder>... [USES <library>...])
# One room of the library: an object library of the .cpp files in the given folders.
function(ceria_add_room target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" USES)
  list(TRANSFORM arg_UNPARSED_ARGUMENTS APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  if(NOT sources)
    add_library(${target} INTERFACE)
    return()
  endif()
  add_library(${target} OBJECT ${sources})
  ceria_set_warnings(${target})
  target_include_directories(${target} PRIVATE
    ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/TaskManager/include)
  target_link_libraries(${target} PRIVATE ${arg_USES})
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  set_property(GLOBAL APPEND PROPERTY CERIA_OBJECTS $<TARGET_OBJECTS:${target}>)
endfunction()

# ceria_add_text(<target> <namespace> <file>...)
# For a file such as path/light.cl, gives the target a header "light_cl.hpp" with its text as
# `<namespace>::light_cl`.
function(ceria_add_text target namespace)
  foreach(file IN LISTS ARGN)
    get_filename_component(name ${file} NAME)
    string(MAKE_C_IDENTIFIER ${name} name)
    file(READ ${file} text)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(CONFIGURE OUTPUT ${name}.hpp @ONLY CONTENT [[#pragma once
namespace @namespace@ {
inline constexpr const char* @name@ = R"kernel(@text@)kernel";
}
]])
  endforeach()
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

# Adds the subfolders that are named, or with no names each one that has a CMakeLists.txt.
function(ceria_add_subdirectories)
  set(folders ${ARGN})
  if(NOT folders)
    file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
    list(TRANSFORM folders REPLACE "/.*" "")
  endif()
  get_directory_property(added SUBDIRECTORIES)
  foreach(folder IN LISTS folders)
    if(NOT ${CMAKE_CURRENT_SOURCE_DIR}/${folder} IN_LIST added)
      add_subdirectory(${folder})
    endif()
  endforeach()
endfunction()
