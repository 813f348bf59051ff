# Writes the source file for ceria_embed_kernels, at build time.
#
# A header beside its includer is named by its path from the includer's name, and one in FOLDERS as
# it is spelled. The library looks for them in the order in which it would on disk.

cmake_policy(VERSION 3.22)

function(ceria_literal_of hex result)
  string(REGEX REPLACE ".." "\\\\x\\0" escaped "${hex}")
  set(${result} "\"${escaped}\"" PARENT_SCOPE)
endfunction()

# Adds a file to `entries`. Its names share one of `arrays`, by which the library knows them as one.
function(ceria_add_entry name path)
  string(MD5 array "${path}")
  set(array file_${array})
  if(NOT DEFINED ${array})
    set(${array} ON PARENT_SCOPE)
    file(READ "${path}" hex HEX)
    ceria_literal_of("${hex}" contents)
    set(arrays "${arrays}constexpr char ${array}[] = ${contents};\n" PARENT_SCOPE)
  endif()
  string(HEX "${name}" hex)
  ceria_literal_of("${hex}" literal)
  set(entries "${entries}    {${literal}, {${array}, sizeof ${array} - 1}},\n" PARENT_SCOPE)
endfunction()

# Text as two hex digits and a space for each byte, but with " < > for those, and | for a line's
# end. Dropping zero bytes makes UTF-16 readable too.
function(ceria_bytes_of hex result)
  string(REGEX REPLACE ".." "\\0 " bytes "${hex}")
  string(REPLACE "00 " "" bytes "${bytes}")
  string(REPLACE "22 " "\"" bytes "${bytes}")
  string(REPLACE "3c " "<" bytes "${bytes}")
  string(REPLACE "3e " ">" bytes "${bytes}")
  string(REGEX REPLACE "0[ad] " "|" bytes "${bytes}")
  set(${result} "${bytes}" PARENT_SCOPE)
endfunction()

set(blanks "(20 |09 )*")
set(word_start "([46][1-9a-f]|[57][0-9a]|5f) ")
set(word_include "69 6e 63 6c 75 64 65 ")
set(spelling "(\"[^\"|]+\"|<[^<>|]+>)")

# Appends the headers that such bytes spell to a list, each with its opening " or <.
function(ceria_add_spellings list bytes)
  string(REGEX MATCHALL "${spelling}" found "${bytes}")
  foreach(one IN LISTS found)
    string(SUBSTRING "${one}" 0 1 header)
    string(REGEX MATCHALL "[0-9a-f]+" codes "${one}")
    foreach(code IN LISTS codes)
      math(EXPR code "0x${code}")
      string(ASCII ${code} character)
      string(APPEND header "${character}")
    endforeach()
    string(REPLACE "\\" "/" header "${header}")
    if(NOT header MATCHES "[][;]")
      list(APPEND ${list} "${header}")
    endif()
  endforeach()
  set(${list} "${${list}}" PARENT_SCOPE)
endfunction()

# Appends to NAMES and PATHS the `headers` of a file with that name and path, as far as they are
# new. One that is not found may be a system header, or be included on another platform only.
function(ceria_find_headers name path headers most_bytes)
  cmake_path(GET path PARENT_PATH beside)
  foreach(marked IN LISTS headers)
    string(SUBSTRING "${marked}" 1 -1 header)
    set(folders "${beside}" ${FOLDERS})
    list(LENGTH FOLDERS steps_to_beside)
    if(marked MATCHES "^<")
      set(folders ${FOLDERS} "${beside}")
    else()
      set(steps_to_beside 0)
    endif()
    foreach(folder IN LISTS folders)
      cmake_path(APPEND folder "${header}" OUTPUT_VARIABLE candidate)
      if(EXISTS "${candidate}" AND NOT IS_DIRECTORY "${candidate}")
        set(header_name "")
        if(steps_to_beside EQUAL 0)
          cmake_path(GET name PARENT_PATH header_name)
        endif()
        cmake_path(APPEND header_name "${header}")
        cmake_path(NORMAL_PATH header_name)
        string(HEX "${header_name}" key)
        file(REAL_PATH "${candidate}" real)
        file(SIZE "${real}" bytes)
        if(NOT seen_${key} STREQUAL real AND NOT bytes GREATER most_bytes)
          list(APPEND NAMES "${header_name}")
          list(APPEND PATHS "${candidate}")
        endif()
        break()
      endif()
      math(EXPR steps_to_beside "${steps_to_beside} - 1")
    endforeach()
  endforeach()
  set(NAMES "${NAMES}" PARENT_SCOPE)
  set(PATHS "${PATHS}" PARENT_SCOPE)
endfunction()

# What a macro may name: a given file, and whatever a flag or a directive has in quotes or brackets.
set(guesses)
foreach(path IN LISTS PATHS)
  cmake_path(GET path PARENT_PATH beside)
  foreach(folder IN LISTS beside FOLDERS)
    cmake_path(IS_PREFIX folder "${path}" inside)
    if(inside)
      cmake_path(RELATIVE_PATH path BASE_DIRECTORY "${folder}" OUTPUT_VARIABLE header)
      list(APPEND guesses "\"${header}" "<${header}")
    endif()
  endforeach()
endforeach()
string(REPLACE "\\\"" "\"" flags "${ORDERS}")
string(HEX "${flags}" hex)
ceria_bytes_of("${hex}" bytes)
ceria_add_spellings(guesses "${bytes}")

set(arrays "")
set(entries "")
set(dependencies "")
set(macros_name_headers OFF)
set(first_names)  # with first_paths, one file for each folder
set(first_paths)
while(NOT NAMES STREQUAL "")
  list(POP_FRONT NAMES name)
  list(POP_FRONT PATHS path)
  string(HEX "${name}" key)
  file(REAL_PATH "${path}" real)
  if(NOT DEFINED seen_${key})
    set(seen_${key} "${real}")
    ceria_add_entry("${name}" "${real}")
    list(APPEND ORDERS "name=${name}" "path=${real}")
    string(REGEX REPLACE "[ #]" "\\\\\\0" escaped "${path}")
    string(APPEND dependencies " ${escaped}")

    file(READ "${path}" hex HEX)
    ceria_bytes_of("${hex}" bytes)
    string(REGEX MATCHALL "${word_include}(20 |09 |28 )*${spelling}" lines "${bytes}")
    set(headers)
    ceria_add_spellings(headers "${lines}")
    ceria_find_headers("${name}" "${path}" "${headers}" "no limit")

    # "#include X", "__has_include(X" and a definition that ends in "__has_include"
    if("${bytes}|" MATCHES "23 ${blanks}${word_include}${blanks}${word_start}" OR
        bytes MATCHES "73 5f ${word_include}${blanks}28 ${blanks}${word_start}" OR
        "${bytes}|" MATCHES "64 65 66 69 6e 65 (20 |09 )[^|]*73 5f ${word_include}${blanks}\\|")
      set(macros_name_headers ON)
    endif()
    string(REPLACE "5c |" "" bytes "${bytes}")
    string(REGEX MATCHALL "23 [^|]*[\"<][^|]*" lines "${bytes}")
    ceria_add_spellings(guesses "${lines}")
    cmake_path(GET name PARENT_PATH prefix)
    cmake_path(GET path PARENT_PATH beside)
    string(MD5 folder "${prefix};${beside}")
    if(NOT DEFINED folder_${folder})
      set(folder_${folder} ON)
      list(APPEND first_names "${name}")
      list(APPEND first_paths "${path}")
    endif()
  elseif(NOT seen_${key} STREQUAL real)
    message(FATAL_ERROR "${seen_${key}} and ${real} would both be embedded as ${name}: rename one")
  endif()

  # Each guess is tried from each folder, so that a header never stands in for a nearer one that was
  # left out. A large file is more likely data.
  if(NAMES STREQUAL "" AND macros_name_headers)
    list(REMOVE_DUPLICATES guesses)
    foreach(name path IN ZIP_LISTS first_names first_paths)
      ceria_find_headers("${name}" "${path}" "${guesses}" 1048576)
    endforeach()
  endif()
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
    ceria_add_entry("${name}" "${folder}/${name}")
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

${arrays}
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
