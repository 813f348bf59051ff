# What `cmake --install` and CPack lay down. Every path in it is relative, so a prefix can be moved.

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/Ceria)
set(fortran_dir ${CMAKE_INSTALL_DATADIR}/ceria)
get_target_property(library_type ceria TYPE)

install(TARGETS ceria EXPORT CeriaExports)
if(TARGET ceria-compiler)
  install(TARGETS ceria-compiler ceria-precompile EXPORT CeriaExports)
endif()
install(DIRECTORY TaskManager/include/ceria TYPE INCLUDE)
install(FILES TaskManager/bindings/ceria.f90 TaskManager/bindings/ceria_interfaces.inc
  TaskManager/bindings/ceria_wrap_cases.inc
  DESTINATION ${fortran_dir})

# find_package
install(EXPORT CeriaExports NAMESPACE Ceria:: DESTINATION ${package_dir})
configure_package_config_file(cmake/CeriaConfig.cmake.in package/CeriaConfig.cmake
  INSTALL_DESTINATION ${package_dir} PATH_VARS fortran_dir NO_SET_AND_CHECK_MACRO)
write_basic_package_version_file(package/CeriaConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES
  ${PROJECT_BINARY_DIR}/package/CeriaConfig.cmake
  ${PROJECT_BINARY_DIR}/package/CeriaConfigVersion.cmake
  cmake/CeriaEmbedKernels.cmake cmake/CeriaEmbedScript.cmake cmake/CeriaFortran.cmake
  cmake/FindHwloc.cmake
  DESTINATION ${package_dir})

# pkg-config. A prefix holds one kind of library, so a static one needs no --static.
file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(RELATIVE_PATH lib_to_data ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_DATADIR})
set(static_requires "")
set(static_libs "")
if(library_type STREQUAL "STATIC_LIBRARY")
  set(static_requires "tbb hwloc OpenCL")
  set(static_libs "-lstdc++ -lm -ldl -pthread")
  if(TARGET ceria-compiler)
    # The run path tells a static library where its compiler is, also in a prefix that has moved.
    file(RELATIVE_PATH lib_to_bin ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_BINDIR})
    string(APPEND static_libs " -Wl,-rpath,\${libdir}/${lib_to_bin}")
    target_link_options(ceria INTERFACE
      "$<INSTALL_INTERFACE:LINKER:-rpath,$<TARGET_FILE_DIR:Ceria::ceria-compiler>>")
  endif()
endif()
configure_file(cmake/ceria.pc.in package/ceria.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/package/ceria.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# Ceria::mpi has files of its own, so that a project without MPI can use the rest.
if(TARGET ceria_mpi)
  install(TARGETS ceria_mpi EXPORT CeriaMpiExports)
  install(EXPORT CeriaMpiExports NAMESPACE Ceria:: DESTINATION ${package_dir})
  configure_file(cmake/ceria-mpi.pc.in package/ceria-mpi.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/package/ceria-mpi.pc
    DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endif()

# cpack
if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The Ceria project")
  set(CPACK_PACKAGE_DESCRIPTION "Ceria orders tasks by the data they declare, and moves that data between\nthe CPU and OpenCL or CUDA devices.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "pocl-opencl-icd | opencl-icd")
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "g++, gfortran, libopenmpi-dev, openmpi-bin")
  if(library_type STREQUAL "STATIC_LIBRARY")
    set(CPACK_DEBIAN_PACKAGE_DEPENDS "libtbb-dev, libhwloc-dev, ocl-icd-opencl-dev")
  endif()
  include(CPack)
endif()
