ceria_add_room(ceria_gpu .)
ceria_add_text(ceria_gpu ceria::detail combine.cl combine.cu)
ceria_add_room(ceria_opencl opencl USES OpenCL::OpenCL)
ceria_add_room(ceria_cuda cuda)
