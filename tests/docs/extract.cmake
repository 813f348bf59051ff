# cmake -DROOT=<source tree> -DOUTPUT=<file.cpp> -DWITH_MPI=<0|1> -P extract.cmake
# Makes one program of the pages' C++ blocks, and saves their kernel files beside it.
cmake_minimum_required(VERSION 3.22)

cmake_path(GET OUTPUT PARENT_PATH folder)
set(includes "")
set(blocks "")
set(runs "")
set(count 0)

# Errors name the page and its line. Fragments are inline and never called, so they need no library.
function(add_block code page line)
  math(EXPR count "${count} + 1")
  string(REGEX MATCHALL "#include [^\n]*\n" own "${code}")
  string(JOIN "" includes "${includes}" ${own})
  string(REGEX REPLACE "#include [^\n]*" "" code "${code}")
  string(REGEX REPLACE "<<<[^\n]*>>>" "" code "${code}")
  set(code "#line ${line} \"${page}\"\n${code}")
  if(code MATCHES "\nint main\\(")
    string(APPEND blocks "namespace program_${count} {\n${code}}\n")
  else()
    string(APPEND blocks "namespace given {\ninline void fragment_${count}() {\n${code}}\n}\n")
  endif()
  # A program that takes arguments needs a launcher or input, so it is only compiled.
  if(code MATCHES "\nint main\\(\\)")
    string(APPEND runs "  failed |= fails(\"${page}:${line}\", program_${count}::main);\n")
  endif()
  foreach(name count includes blocks runs)
    set(${name} "${${name}}" PARENT_SCOPE)
  endforeach()
endfunction()

file(GLOB pages RELATIVE ${ROOT} ${ROOT}/README.md ${ROOT}/docs/*.md)
foreach(page IN LISTS pages)
  file(READ ${ROOT}/${page} text)
  set(rest "${text}")
  while(rest MATCHES "\n *```([^\n]*)\n(.*)")
    set(language "${CMAKE_MATCH_1}")
    set(rest "${CMAKE_MATCH_2}")
    string(FIND "${text}" "${rest}" begin REVERSE)
    string(SUBSTRING "${text}" 0 ${begin} before)
    string(REGEX REPLACE "[^\n]+" "" before "${before}")
    string(LENGTH "${before}\n" line)
    string(FIND "${rest}" "```" end)
    if(end EQUAL -1)
      message(FATAL_ERROR "${page}:${line}: the block has no end")
    endif()
    string(SUBSTRING "${rest}" 0 ${end} code)
    string(SUBSTRING "${rest}" ${end} -1 rest)

    if(code MATCHES "^// ([a-z_]+\\.c[lu])\n")
      file(WRITE ${folder}/${CMAKE_MATCH_1} "${code}")
    elseif(language STREQUAL "cpp" AND NOT WITH_MPI AND page STREQUAL "docs/mpi.md")
      message(STATUS "${page}:${line} is not compiled: this build has no MPI")
    elseif(language STREQUAL "cpp")
      add_block("${code}" ${page} ${line})
    endif()
  endwhile()
endforeach()
if(runs STREQUAL "")
  message(FATAL_ERROR "no page under ${ROOT} has a whole program")
endif()

file(WRITE ${OUTPUT} "#define DOCS_WITH_MPI ${WITH_MPI}
#include \"tests/docs/preamble.hpp\"
${includes}${blocks}
int main() {
  bool failed = false;
${runs}  return failed ? 1 : 0;
}
")
