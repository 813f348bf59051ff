# common/ comes first: it defines the functions that the other folders call.
add_subdirectory(common)
ceria_add_subdirectories()
