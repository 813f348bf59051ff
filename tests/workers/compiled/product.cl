#include "factors.h"

#ifdef H
#include H
#endif

kernel void k(global int* r) { *r = A * B + (int)exp((float)get_global_id(0)); }
