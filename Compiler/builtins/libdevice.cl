// Maths from the CUDA toolkit's libdevice, where the machine has it. It is faster than libclc's.
#include "widths.h"

#define UNARY(name)                                          \
  float __nv_##name##f(float);                               \
  double __nv_##name(double);                                \
  OVERLOAD float name(float x) { return __nv_##name##f(x); } \
  OVERLOAD double name(double x) { return __nv_##name(x); }
#define BINARY(name)                                                     \
  float __nv_##name##f(float, float);                                    \
  double __nv_##name(double, double);                                    \
  OVERLOAD float name(float x, float y) { return __nv_##name##f(x, y); } \
  OVERLOAD double name(double x, double y) { return __nv_##name(x, y); }

EACH_COMMON_UNARY(UNARY)
EACH_COMMON_BINARY(BINARY)
