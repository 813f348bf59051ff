# The extension modules, and the component `python`: all that the wheel holds beside python/ceria.
if(NOT BUILD_SHARED_LIBS)
  message(FATAL_ERROR "CERIA_PYTHON needs BUILD_SHARED_LIBS")
endif()
# pip hides a notice, and the package would then run no kernel file on the workers.
if(CERIA_COMPILER AND NOT TARGET ceria-compiler)
  message(FATAL_ERROR "The kernel compiler needs LLVM and Clang: see docs/install.md. "
    "To do without it, give pip -Ccmake.define.CERIA_COMPILER=OFF")
endif()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(libffi REQUIRED IMPORTED_TARGET libffi)

if(NOT TARGET ceria_tool)
  add_subdirectory(../tools/ceria tool)
endif()

# ceria_add_python_module(<name> <library> <source>...)
function(ceria_add_python_module name library)
  nanobind_add_module(${name} NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN ceria ${ARGN})
  ceria_set_warnings(${name})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PRIVATE ${library})
  set_target_properties(${name} PROPERTIES INSTALL_RPATH $ORIGIN/lib)
  install(TARGETS ${name} DESTINATION ceria COMPONENT python EXCLUDE_FROM_ALL)
  # A wheel holds no links, so the library has only the name that the loader asks for.
  get_target_property(soversion ${library} SOVERSION)
  set_target_properties(${library} PROPERTIES VERSION ${soversion})
  install(TARGETS ${library}
    LIBRARY DESTINATION ceria/lib COMPONENT python EXCLUDE_FROM_ALL NAMELINK_SKIP)
endfunction()

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
ceria_add_python_module(_core ceria ${sources})
target_link_libraries(_core PRIVATE Python::NumPy PkgConfig::libffi)
target_compile_definitions(_core PRIVATE CERIA_VERSION="${PROJECT_VERSION}")
set_target_properties(_core PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
# nanobind's own sources are not ours to lint.
set_target_properties(nanobind-static PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

# A module of its own, so that `import ceria` does not load MPI.
if(TARGET ceria_mpi)
  ceria_add_python_module(_mpi ceria_mpi src/mpi/module.cpp)
endif()

install(TARGETS ceria_tool DESTINATION ceria/bin COMPONENT python EXCLUDE_FROM_ALL)
if(TARGET ceria-compiler)
  install(TARGETS ceria-compiler DESTINATION ceria/bin COMPONENT python EXCLUDE_FROM_ALL)
endif()
