# A library of its own, on the public interface, so that Ceria itself needs no MPI.
add_library(ceria_mpi
  channels.cpp communicator.cpp courier.cpp cycles.cpp matcher.cpp message.cpp share_node.cpp
  wire.cpp)
add_library(Ceria::mpi ALIAS ceria_mpi)
ceria_set_warnings(ceria_mpi)
target_include_directories(ceria_mpi PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(ceria_mpi PUBLIC ceria MPI::MPI_CXX PRIVATE Threads::Threads)
get_target_property(soversion ceria SOVERSION)
set_target_properties(ceria_mpi PROPERTIES EXPORT_NAME mpi UNITY_BUILD ON
  VERSION ${PROJECT_VERSION} SOVERSION ${soversion}
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_compile_options(ceria_mpi PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
if(BUILD_SHARED_LIBS)
  target_link_options(ceria_mpi PRIVATE
    LINKER:--version-script=${PROJECT_SOURCE_DIR}/Runtime/exports.map)
endif()
