ceria_add_room(ceria_runtime .)

set(dependencies Threads::Threads TBB::tbb OpenCL::OpenCL Hwloc::hwloc ${CMAKE_DL_LIBS})
get_property(objects GLOBAL PROPERTY CERIA_OBJECTS)

add_library(ceria ${objects})
add_library(Ceria::ceria ALIAS ceria)
# Before 1.0 each minor version may change the binary interface.
set_target_properties(ceria PROPERTIES LINKER_LANGUAGE CXX
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_compile_features(ceria PUBLIC cxx_std_20)
target_include_directories(ceria PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/TaskManager/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(ceria PRIVATE ${dependencies})
if(BUILD_SHARED_LIBS)
  # nodelete: threads of the host program may outlive a plugin, and run our thread-local destructors.
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  target_link_options(ceria PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete)
  set_target_properties(ceria PROPERTIES LINK_DEPENDS ${exports})
endif()

# The same objects with their internals in reach, for the tests and the ceria tool.
add_library(ceria_internal STATIC EXCLUDE_FROM_ALL ${objects})
set_target_properties(ceria_internal PROPERTIES LINKER_LANGUAGE CXX)
target_compile_features(ceria_internal PUBLIC cxx_std_20)
target_include_directories(ceria_internal PUBLIC
  ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/TaskManager/include)
target_link_libraries(ceria_internal PUBLIC ${dependencies})

if(TARGET ceria-compiler)
  target_compile_definitions(ceria_runtime PRIVATE CERIA_HAS_COMPILER)
  add_dependencies(ceria ceria-compiler)
  add_dependencies(ceria_internal ceria-compiler)

  # What ceria_embed_kernels runs for COMPILE. A subproject builds it only if that is used.
  add_executable(ceria-precompile precompile/main.cpp)
  add_executable(Ceria::ceria-precompile ALIAS ceria-precompile)
  ceria_set_warnings(ceria-precompile)
  target_link_libraries(ceria-precompile PRIVATE ceria_internal)
  set_target_properties(ceria-precompile PROPERTIES EXCLUDE_FROM_ALL $<NOT:$<BOOL:${CERIA_INSTALL}>>)
endif()
