# The layers, lowest first. Each includes only those before it; tests/rooms checks that.
ceria_add_room(ceria_task_manager
  base trace region exec node facts kernel history coherence cost device registry order data run graph api)
ceria_add_text(ceria_task_manager ceria::detail include/ceria/reduce.h)
ceria_add_room(ceria_algorithms algorithms)
ceria_add_text(ceria_algorithms ceria::algorithms
  algorithms/group.cl algorithms/scan.cl algorithms/compact.cl algorithms/sort.cl)
# A floating-point scan promises the order of its additions, whatever a parent project's flags are.
target_compile_options(ceria_algorithms PRIVATE -fno-fast-math)
ceria_add_room(ceria_bindings bindings)
