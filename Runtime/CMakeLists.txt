ceria_add_room(ceria_runtime .)

find_package(TBB REQUIRED)
find_package(OpenCL REQUIRED)
find_library(CERIA_HWLOC_LIBRARY hwloc REQUIRED)
set(dependencies TBB::tbb OpenCL::OpenCL ${CERIA_HWLOC_LIBRARY} ${CMAKE_DL_LIBS})
get_property(objects GLOBAL PROPERTY CERIA_OBJECTS)

add_library(ceria ${objects})
add_library(Ceria::ceria ALIAS ceria)
set_target_properties(ceria PROPERTIES LINKER_LANGUAGE CXX)
target_compile_features(ceria PUBLIC cxx_std_20)
target_include_directories(ceria PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/TaskManager/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(ceria PUBLIC Threads::Threads PRIVATE ${dependencies})

# The same objects with their internals in reach, for the tests and the ceria tool.
add_library(ceria_internal STATIC EXCLUDE_FROM_ALL ${objects})
set_target_properties(ceria_internal PROPERTIES LINKER_LANGUAGE CXX)
target_compile_features(ceria_internal PUBLIC cxx_std_20)
target_include_directories(ceria_internal PUBLIC
  ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/TaskManager/include)
target_link_libraries(ceria_internal PUBLIC Threads::Threads ${dependencies})
