# Finds hwloc, as the target Hwloc::hwloc.

find_path(Hwloc_INCLUDE_DIR hwloc.h)
find_library(Hwloc_LIBRARY hwloc)
mark_as_advanced(Hwloc_INCLUDE_DIR Hwloc_LIBRARY)

# The release that last changed the interface, which may be older than the library.
if(Hwloc_INCLUDE_DIR)
  file(STRINGS ${Hwloc_INCLUDE_DIR}/hwloc.h hwloc_api REGEX "^#define HWLOC_API_VERSION 0x")
  string(REGEX MATCH "0x[0-9a-fA-F]+" hwloc_api "${hwloc_api}")
  math(EXPR hwloc_major "${hwloc_api} >> 16")
  math(EXPR hwloc_minor "(${hwloc_api} >> 8) & 255")
  set(Hwloc_VERSION ${hwloc_major}.${hwloc_minor})
endif()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(Hwloc REQUIRED_VARS Hwloc_LIBRARY Hwloc_INCLUDE_DIR
  VERSION_VAR Hwloc_VERSION)

if(Hwloc_FOUND AND NOT TARGET Hwloc::hwloc)
  add_library(Hwloc::hwloc UNKNOWN IMPORTED)
  set_target_properties(Hwloc::hwloc PROPERTIES
    IMPORTED_LOCATION "${Hwloc_LIBRARY}" INTERFACE_INCLUDE_DIRECTORIES "${Hwloc_INCLUDE_DIR}")
endif()
