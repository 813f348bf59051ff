ceria_add_room(ceria_gpu .)
ceria_add_text(ceria_gpu ceria::detail chores.cl combine.cu
  ../TaskManager/include/ceria/detail/exact_sum.h)
ceria_add_room(ceria_opencl opencl USES OpenCL::OpenCL)
ceria_add_room(ceria_cuda cuda)
