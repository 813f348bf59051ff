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

  string(REGEX REPLACE "[^[]" "" opened "${arg_FLAGS}")
  string(REGEX REPLACE "[^]]" "" closed "${arg_FLAGS}")
  string(REPLACE "]" "[" closed "${closed}")
  if(arg_FLAGS MATCHES "\\\\;" OR NOT opened STREQUAL closed)
    message(FATAL_ERROR "ceria_embed_kernels(${target}): CMake cannot pass on FLAGS with a semicolon "
      "or an unmatched square bracket; define that macro in a header")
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
  set(script "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/CeriaEmbedScript.cmake")
  add_custom_command(OUTPUT "${output}"
    COMMAND "${CMAKE_COMMAND}" "-DNAMES=${names}" "-DPATHS=${paths}" "-DFOLDERS=${folders}"
      "-DPROGRAMS=${programs}" "-DORDERS=${orders}" "-DANCHOR=${anchor}" "-DOUTPUT=${output}"
      -P "${script}"
    DEPENDS ${paths} ${programs} "${script}"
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
