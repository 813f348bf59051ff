# ceria_embed_kernels(<target> [FILES <file>...] [INCLUDE_DIRS <folder>...]
#                     [COMPILE <file>... [FLAGS <flags>...] [INSTANCES <instance>...]])
#
# Builds kernel files, and the headers they include, into a program or library that links Ceria.
# register_task finds them under the names given here, which are relative to the current source
# folder. A file given by an absolute path inside the current source or binary folder also has the
# name relative to that folder.
#
# The files after COMPILE are also compiled for the CPU workers now, once for each element of FLAGS,
# so that the program runs them where there is no LLVM. INSTANCES are those of CUDA templates.
#
# This file is also the script that writes the source at build time.

cmake_policy(VERSION 3.22)

function(ceria_embed_kernels target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FILES;INCLUDE_DIRS;COMPILE;FLAGS;INSTANCES")
  set(files ${arg_UNPARSED_ARGUMENTS} ${arg_FILES} ${arg_COMPILE})
  if(NOT files)
    message(FATAL_ERROR "ceria_embed_kernels(${target}) needs FILES or COMPILE")
  elseif(NOT arg_COMPILE AND (arg_FLAGS OR arg_INSTANCES))
    message(FATAL_ERROR "ceria_embed_kernels(${target}): FLAGS and INSTANCES are for the files "
      "after COMPILE, and there are none")
  elseif(arg_COMPILE AND NOT TARGET Ceria::ceria-compiler)
    message(FATAL_ERROR "ceria_embed_kernels(${target}): COMPILE needs a Ceria that was built with "
      "LLVM and Clang; FILES embeds a file without compiling it")
  endif()

  set(names)
  set(paths)
  set(orders)
  foreach(file IN LISTS files)
    cmake_path(NORMAL_PATH file OUTPUT_VARIABLE name)
    cmake_path(ABSOLUTE_PATH file NORMALIZE OUTPUT_VARIABLE path)
    set(aliases "${name}")
    foreach(base IN ITEMS "${CMAKE_CURRENT_BINARY_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}")
      cmake_path(IS_PREFIX base "${name}" inside)
      if(inside)
        cmake_path(RELATIVE_PATH name BASE_DIRECTORY "${base}")
        list(APPEND aliases "${name}")
      endif()
    endforeach()
    foreach(name IN LISTS aliases)
      list(APPEND names "${name}")
      list(APPEND paths "${path}")
      if(file IN_LIST arg_COMPILE)
        list(APPEND orders "compile=${name}")
      endif()
    endforeach()
  endforeach()
  foreach(flags IN LISTS arg_FLAGS)
    list(APPEND orders "flags=${flags}")
  endforeach()
  foreach(instance IN LISTS arg_INSTANCES)
    list(APPEND orders "instance=${instance}")
  endforeach()
  set(programs)
  if(arg_COMPILE)
    set(programs $<TARGET_FILE:Ceria::ceria-precompile> $<TARGET_FILE:Ceria::ceria-compiler>)
  endif()
  set(folders)
  foreach(folder IN LISTS arg_INCLUDE_DIRS)
    cmake_path(ABSOLUTE_PATH folder NORMALIZE)
    list(APPEND folders "${folder}")
  endforeach()

  string(MD5 digest "${target};${names};${orders}")
  string(SUBSTRING ${digest} 0 8 digest)
  string(MAKE_C_IDENTIFIER "ceria_kernels_${target}_${digest}" anchor)
  set(output "${CMAKE_CURRENT_BINARY_DIR}/${anchor}.cpp")
  add_custom_command(OUTPUT "${output}"
    COMMAND "${CMAKE_COMMAND}" "-DNAMES=${names}" "-DPATHS=${paths}" "-DFOLDERS=${folders}"
      "-DPROGRAMS=${programs}" "-DORDERS=${orders}" "-DANCHOR=${anchor}" "-DOUTPUT=${output}"
      -P "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
    DEPENDS ${paths} ${programs} "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
    DEPFILE "${output}.deps"
    COMMENT "Embedding the kernels of ${target}"
    VERBATIM)
  target_sources(${target} PRIVATE "${output}")
  set_source_files_properties("${output}" TARGET_DIRECTORY ${target}
    PROPERTIES GENERATED ON SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)

  # A custom command belongs to its own folder, so a target from elsewhere needs a go-between.
  get_target_property(home ${target} SOURCE_DIR)
  if(NOT home STREQUAL CMAKE_CURRENT_SOURCE_DIR)
    add_custom_target(${anchor} DEPENDS "${output}")
    add_dependencies(${target} ${anchor})
  endif()

  # Nothing refers to the generated object, so a linker would leave it in its archive.
  get_target_property(type ${target} TYPE)
  if(type MATCHES "STATIC_LIBRARY|OBJECT_LIBRARY")
    target_link_options(${target} INTERFACE "LINKER:--undefined=${anchor}")
  endif()
endfunction()

if(NOT CMAKE_SCRIPT_MODE_FILE STREQUAL CMAKE_CURRENT_LIST_FILE)
  return()
endif()

# The bytes that `hex` spells, as a string_view of a literal.
function(ceria_view_of hex result)
  string(LENGTH "${hex}" digits)
  math(EXPR bytes "${digits} / 2")
  string(REGEX REPLACE ".." "\\\\x\\0" escaped "${hex}")
  set(${result} "{\"${escaped}\", ${bytes}}" PARENT_SCOPE)
endfunction()

# The names that a file's #include lines spell. Dropping zero bytes makes UTF-16 readable too.
function(ceria_includes_of hex result)
  string(REGEX REPLACE ".." "\\0 " bytes "${hex}")
  string(REPLACE "00 " "" bytes "${bytes}")
  set(found)
  string(REGEX REPLACE "(22|3c|3e|0a|0d) " "|" bytes "${bytes}")
  string(REGEX MATCHALL "69 6e 63 6c 75 64 65 (20 |09 |28 )*\\|[^|]+" lines "${bytes}")
  foreach(line IN LISTS lines)
    string(REGEX REPLACE "^.*\\|" "" line "${line}")
    string(REGEX MATCHALL "[0-9a-f]+" codes "${line}")
    set(name "")
    foreach(code IN LISTS codes)
      math(EXPR code "0x${code}")
      string(ASCII ${code} character)
      string(APPEND name "${character}")
    endforeach()
    string(REPLACE "\\" "/" name "${name}")
    if(NOT name MATCHES "[][;]")
      list(APPEND found "${name}")
    endif()
  endforeach()
  set(${result} "${found}" PARENT_SCOPE)
endfunction()

# Adds the file whose bytes `hex` spells to `entries`.
function(ceria_add_entry name hex)
  string(HEX "${name}" key)
  ceria_view_of("${key}" name_view)
  ceria_view_of("${hex}" contents_view)
  set(entries "${entries}    {${name_view}, ${contents_view}},\n" PARENT_SCOPE)
endfunction()

set(entries "")
set(dependencies "")
list(LENGTH NAMES left)
while(left GREATER 0)
  list(POP_FRONT NAMES name)
  list(POP_FRONT PATHS path)
  string(HEX "${name}" key)
  file(REAL_PATH "${path}" real)
  if(NOT DEFINED seen_${key})
    set(seen_${key} "${real}")
    file(READ "${path}" hex HEX)
    ceria_add_entry("${name}" "${hex}")
    list(APPEND ORDERS "name=${name}" "path=${path}")
    string(REGEX REPLACE "[ #]" "\\\\\\0" escaped "${path}")
    string(APPEND dependencies " ${escaped}")

    # A header that is not found may be a system header, or be included on another platform only.
    ceria_includes_of("${hex}" headers)
    cmake_path(GET path PARENT_PATH beside)
    foreach(header IN LISTS headers)
      cmake_path(GET name PARENT_PATH prefix)
      foreach(folder IN LISTS beside FOLDERS)
        cmake_path(APPEND folder "${header}" OUTPUT_VARIABLE candidate)
        if(EXISTS "${candidate}" AND NOT IS_DIRECTORY "${candidate}")
          cmake_path(APPEND prefix "${header}")
          cmake_path(NORMAL_PATH prefix)
          list(APPEND NAMES "${prefix}")
          list(APPEND PATHS "${candidate}")
          break()
        endif()
        set(prefix "")
      endforeach()
    endforeach()
  elseif(NOT seen_${key} STREQUAL real)
    message(FATAL_ERROR "${seen_${key}} and ${real} would both be embedded as ${name}: rename one")
  endif()
  list(LENGTH NAMES left)
endwhile()

if(PROGRAMS)
  list(POP_FRONT PROGRAMS precompile compiler)
  set(folder "${OUTPUT}.compiled")
  file(REMOVE_RECURSE "${folder}")
  execute_process(COMMAND "${precompile}" "${compiler}" "${folder}" ${ORDERS}
    OUTPUT_VARIABLE written RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "A file after COMPILE did not compile for the CPU workers (${status})")
  endif()
  string(REGEX MATCHALL "[^\n]+" written "${written}")
  foreach(name IN LISTS written)
    file(READ "${folder}/${name}" hex HEX)
    ceria_add_entry("${name}" "${hex}")
  endforeach()
endif()

string(REGEX REPLACE "[ #]" "\\\\\\0" escaped "${OUTPUT}")
file(WRITE "${OUTPUT}.deps" "${escaped}:${dependencies}\n")
file(WRITE "${OUTPUT}" "// Written by ceria_embed_kernels.
#include <string_view>

#pragma GCC visibility push(default)
namespace ceria::detail {
void add_embedded_file(std::string_view name, std::string_view contents);
void remove_embedded_file(std::string_view name, std::string_view contents) noexcept;
}
#pragma GCC visibility pop

extern \"C\" __attribute__((visibility(\"hidden\"))) const char ${ANCHOR} = 0;

namespace {

constexpr std::string_view files[][2] = {
${entries}};

// The priority puts these outside the lifetime of the program's own static objects.
__attribute__((constructor(101))) void add_files() {
  for (const auto& file : files) {
    ceria::detail::add_embedded_file(file[0], file[1]);
  }
}

__attribute__((destructor(101))) void remove_files() {
  for (const auto& file : files) {
    ceria::detail::remove_embedded_file(file[0], file[1]);
  }
}

}  // namespace
")
