ceria_add_room(ceria_cpu .)
