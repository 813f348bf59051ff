#include "detail/tens.h"

kernel void mark(global int* result) { *result = TENS + UNITS; }
