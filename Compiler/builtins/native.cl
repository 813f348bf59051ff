// The built-in functions of native code.
#include "native_gather.h"
#include "widths.h"

#define VECTOR_UNARY(name)                                             \
  PURE float __ceria_vector_##name##f(float);                          \
  PURE double __ceria_vector_##name(double);                           \
  OVERLOAD float name(float x) { return __ceria_vector_##name##f(x); } \
  OVERLOAD double name(double x) { return __ceria_vector_##name(x); }
#define VECTOR_BINARY(name)                                                        \
  PURE float __ceria_vector_##name##f(float, float);                               \
  PURE double __ceria_vector_##name(double, double);                               \
  OVERLOAD float name(float x, float y) { return __ceria_vector_##name##f(x, y); } \
  OVERLOAD double name(double x, double y) { return __ceria_vector_##name(x, y); }

#define AS_DOUBLE(name)                                             \
  PURE float __ceria_vector_##name##f(float);                       \
  PURE double __ceria_vector_##name(double);                        \
  OVERLOAD float name(float x) { return __ceria_vector_##name(x); } \
  OVERLOAD double name(double x) { return __ceria_vector_##name(x); }

EACH_CLOSE_UNARY(VECTOR_UNARY)
EACH_LOOSE_UNARY(AS_DOUBLE)
EACH_COMMON_BINARY(VECTOR_BINARY)

#define NATIVE(name, value) \
  OVERLOAD float native_##name(float x) { return value; }
NATIVE(cos, cos(x))
NATIVE(exp, exp(x))
NATIVE(exp10, __ceria_vector_exp10f(x))
NATIVE(exp2, exp2(x))
NATIVE(log, __ceria_vector_logf(x))
NATIVE(log10, log10(x))
NATIVE(log2, log2(x))
NATIVE(recip, 1 / x)
NATIVE(rsqrt, 1 / __builtin_sqrtf(x))
NATIVE(sin, sin(x))
NATIVE(sqrt, __builtin_sqrtf(x))
NATIVE(tan, tan(x))
OVERLOAD float native_divide(float x, float y) { return x / y; }
OVERLOAD float native_powr(float x, float y) { return pow(x, y); }

// One thread runs a whole group, so only global memory needs a fence.
OVERLOAD void mem_fence(cl_mem_fence_flags flags) {
  if (flags & CLK_GLOBAL_MEM_FENCE) {
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
  }
}
