// The devices' own kernels, put together as Gpu/chores.cpp does for Ceria's compiler.
#include "../../TaskManager/include/ceria/detail/exact_sum.h"

#include "../../Gpu/chores.cl"
