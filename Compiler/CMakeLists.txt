# ceria-compiler, and the parts of the library that run it and load its code, without LLVM.
include(find_llvm.cmake)
if(missing)
  message(NOTICE "Ceria is built without its kernel compiler, which needs ${missing}")
  return()
endif()

ceria_add_room(ceria_compiler_client client)
ceria_add_room(ceria_compiler_library library)
target_include_directories(ceria_compiler_client INTERFACE
  ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/TaskManager/include)
target_link_libraries(ceria_compiler_client INTERFACE ${CMAKE_DL_LIBS})

# A shared library finds the program from its own place. A static one has none, and goes by
# the run path that its package gives, or else by this folder.
file(RELATIVE_PATH lib_to_bin ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_BINDIR})
set(static_folder "")
if(NOT BUILD_SHARED_LIBS)
  # An installed library must not run what someone may later put in the build folder.
  set(static_folder
    "$<IF:$<BOOL:${CERIA_INSTALL}>,${CMAKE_INSTALL_FULL_BINDIR},$<TARGET_FILE_DIR:ceria-compiler>>")
endif()
target_compile_definitions(ceria_compiler_library PRIVATE
  CERIA_LIB_TO_BIN="${lib_to_bin}" CERIA_STATIC_FOLDER="${static_folder}")

# The built-in functions are compiled for NVPTX whatever their target, as kernels are.
file(GLOB builtin_headers CONFIGURE_DEPENDS builtins/*.h
  ../TaskManager/include/ceria/detail/exact_sum.h)
set(bitcode)
foreach(name IN ITEMS common native ptx libdevice)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/builtins/${name}.cl)
  list(APPEND bitcode ${CMAKE_CURRENT_BINARY_DIR}/${name}.bc)
  add_custom_command(OUTPUT ${name}.bc
    COMMAND ${CERIA_CLANG} -cc1 -triple nvptx64-nvidia-cuda -cl-std=CL1.2 -O1 -Wall -Werror
      -finclude-default-header -internal-isystem ${CERIA_OPENCL_HEADERS}
      -emit-llvm-bc ${source} -o ${name}.bc
    DEPENDS ${source} ${builtin_headers}
    VERBATIM)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS *.cpp front/*.cpp passes/*.cpp facts/*.cpp native/*.cpp ptx/*.cpp)
add_executable(ceria-compiler ${sources} ${bitcode})
add_executable(Ceria::ceria-compiler ALIAS ceria-compiler)
ceria_set_warnings(ceria-compiler)
target_include_directories(ceria-compiler SYSTEM PRIVATE ${llvm_includedir})
target_compile_definitions(ceria-compiler PRIVATE CERIA_VERSION="${PROJECT_VERSION}")
# GCC takes LLVM's own `operator new` for one that does not match its `delete`, and at -O3 the
# unused half of its small maps for uninitialised.
target_compile_options(ceria-compiler PRIVATE
  "$<$<CXX_COMPILER_ID:GNU>:-Wno-mismatched-new-delete;-Wno-maybe-uninitialized>")
if(NOT llvm_has-rtti)
  target_compile_options(ceria-compiler PRIVATE -fno-rtti)
endif()
target_link_libraries(ceria-compiler PRIVATE
  ceria_compiler_client ${CERIA_CLANG_LIBRARY} ${CERIA_LLVM_LIBRARY} Threads::Threads)
# Nearly all of the time to compile it goes to LLVM's headers, so they are read once.
if(CMAKE_UNITY_BUILD)
  set_target_properties(ceria-compiler PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
else()
  target_precompile_headers(ceria-compiler PRIVATE ir.hpp)
endif()

set(opencl_header ${CERIA_OPENCL_HEADERS}/opencl-c-base.h)
set(cuda_header ${CMAKE_CURRENT_SOURCE_DIR}/builtins/cuda.cuh)
set(paths CERIA_OPENCL_HEADER="${opencl_header}" CERIA_CUDA_HEADER="${cuda_header}"
  CERIA_LIBCLC="${CERIA_LIBCLC}" CERIA_BITCODE_DIR="${CMAKE_CURRENT_BINARY_DIR}")
set_source_files_properties(resources.cpp PROPERTIES
  COMPILE_DEFINITIONS "${paths}"
  OBJECT_DEPENDS "${bitcode};${opencl_header};${cuda_header};${CERIA_LIBCLC}"
  SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)
