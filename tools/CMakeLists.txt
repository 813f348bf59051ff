if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/ceria/CMakeLists.txt)
  add_subdirectory(ceria)
endif()
