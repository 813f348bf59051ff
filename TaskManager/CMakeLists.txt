ceria_add_room(ceria_task_manager . data graph kernel schedule support task trace)
ceria_add_text(ceria_task_manager ceria::detail include/ceria/reduce.h)
ceria_add_room(ceria_bindings bindings)
