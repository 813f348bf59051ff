# common/ comes first: it defines the functions that the other folders call.
add_subdirectory(common)

file(GLOB lists CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
list(TRANSFORM lists REPLACE "/CMakeLists.txt" "" OUTPUT_VARIABLE folders)
list(REMOVE_ITEM folders common)
foreach(folder IN LISTS folders)
  add_subdirectory(${folder})
endforeach()
