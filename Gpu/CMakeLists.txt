ceria_add_room(ceria_gpu .)
ceria_add_room(ceria_opencl opencl)
ceria_add_room(ceria_cuda cuda)
