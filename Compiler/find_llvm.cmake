# Finds one version of LLVM with its Clang, and libclc, or sets `missing` to what is not there.
# Set CERIA_LLVM_CONFIG to choose the version. LLVM's own CMake package is of no use here: on
# Debian it stops the configuration unless every one of Clang's tools is installed.
set(packages "llvm-16-dev, libclang-16-dev, libclang-cpp16-dev, clang-16 and libclc-16")
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(missing "an x86-64 machine")
  return()
endif()

find_program(CERIA_LLVM_CONFIG NAMES llvm-config-16 llvm-config-19 llvm-config-18 llvm-config-17
  llvm-config)
set(llvm_version "")
if(CERIA_LLVM_CONFIG)
  foreach(key IN ITEMS version bindir includedir libdir has-rtti)
    execute_process(COMMAND ${CERIA_LLVM_CONFIG} --${key}
      OUTPUT_VARIABLE llvm_${key} OUTPUT_STRIP_TRAILING_WHITESPACE)
  endforeach()
endif()
if(NOT llvm_version MATCHES "^(1[6-9])\\.")
  unset(CERIA_LLVM_CONFIG CACHE)
  set(missing "the llvm-config of LLVM 16 to 19. On Debian, install ${packages}")
  return()
endif()
set(major ${CMAKE_MATCH_1})

find_program(CERIA_CLANG clang PATHS ${llvm_bindir} NO_DEFAULT_PATH)
find_library(CERIA_LLVM_LIBRARY NAMES LLVM-${major} LLVM PATHS ${llvm_libdir} NO_DEFAULT_PATH)
find_library(CERIA_CLANG_LIBRARY clang-cpp PATHS ${llvm_libdir} NO_DEFAULT_PATH)
find_path(CERIA_CLANG_HEADERS clang/AST/ASTContext.h PATHS ${llvm_includedir} NO_DEFAULT_PATH)
find_path(CERIA_OPENCL_HEADERS opencl-c-base.h
  PATHS ${llvm_libdir}/clang/${major}/include NO_DEFAULT_PATH)
find_file(CERIA_LIBCLC nvptx64--.bc PATHS ${CMAKE_SYSTEM_PREFIX_PATH}
  PATH_SUFFIXES lib/clc lib64/clc share/clc)

if(CERIA_LIBCLC)
  execute_process(COMMAND ${llvm_bindir}/llvm-nm ${CERIA_LIBCLC}
    RESULT_VARIABLE unreadable OUTPUT_QUIET ERROR_QUIET)
  if(unreadable)
    set(missing "a libclc that LLVM ${major} can read, unlike ${CERIA_LIBCLC}")
    return()
  endif()
endif()

set(missing "")
foreach(part IN ITEMS CLANG LLVM_LIBRARY CLANG_LIBRARY CLANG_HEADERS OPENCL_HEADERS LIBCLC)
  if(NOT CERIA_${part})
    string(APPEND missing "CERIA_${part}, ")
  endif()
endforeach()
if(missing)
  string(APPEND missing "not found for LLVM ${major}. On Debian, install ${packages}")
  return()
endif()

find_path(CERIA_JSON_HEADERS nlohmann/json.hpp)
if(NOT CERIA_JSON_HEADERS)
  set(missing "nlohmann/json.hpp. On Debian, install nlohmann-json3-dev")
endif()
