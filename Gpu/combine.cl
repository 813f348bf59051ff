// Combines a task's copy of a reduction into the buffer. Gpu/combiner.hpp describes the arguments.

#define COMBINE(NUMBER, T, WRAPPING)                                               \
  case NUMBER: {                                                                   \
    global T* const total = (global T*)(totals + skip) + i;                        \
    const T part = ((global const T*)parts)[i];                                    \
    if (reduction == 0) {                                                          \
      *total = (T)((WRAPPING)(*total) + (WRAPPING)part);                           \
    } else if ((reduction == 1 ? part < *total : *total < part) || part != part) { \
      *total = part;                                                               \
    }                                                                              \
  } break;

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

kernel void combine(global uchar* totals, global const uchar* parts, uint skip, uint count,
                    uint type, uint reduction) {
  const size_t i = get_global_id(0);
  switch (type) {
    COMBINE(3, char, uint)
    COMBINE(4, uchar, uint)
    COMBINE(5, short, uint)
    COMBINE(6, ushort, uint)
    COMBINE(7, int, uint)
    COMBINE(8, uint, uint)
    COMBINE(9, long, ulong)
    COMBINE(10, ulong, ulong)
    COMBINE(12, float, float)
#ifdef cl_khr_fp64
    COMBINE(13, double, double)
#endif
  }
}
