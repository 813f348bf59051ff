# Defines Ceria::fortran from the module's source in `folder`, if the project has enabled Fortran.
# A compiled module suits one compiler only, so each project that uses it compiles its own.
function(ceria_add_fortran_module folder)
  if(NOT CMAKE_Fortran_COMPILER_LOADED OR TARGET Ceria::fortran)
    return()
  endif()
  set(modules "${CMAKE_CURRENT_BINARY_DIR}/ceria_fortran_modules")
  file(MAKE_DIRECTORY "${modules}")
  add_library(ceria_fortran STATIC EXCLUDE_FROM_ALL "${folder}/ceria.f90")
  add_library(Ceria::fortran ALIAS ceria_fortran)
  set_target_properties(ceria_fortran PROPERTIES
    Fortran_MODULE_DIRECTORY "${modules}" POSITION_INDEPENDENT_CODE ON)
  target_include_directories(ceria_fortran PUBLIC "${modules}" PRIVATE "${folder}")
  target_link_libraries(ceria_fortran PUBLIC Ceria::ceria)
endfunction()
