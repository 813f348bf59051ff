ceria_add_room(ceria_task_manager . data graph kernel schedule support task trace)
ceria_add_room(ceria_bindings bindings)
