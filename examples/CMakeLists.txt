ceria_add_subdirectories()
