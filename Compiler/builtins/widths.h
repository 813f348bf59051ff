// Macros that define a built-in function for many types.
#pragma once

#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define OVERLOAD __attribute__((overloadable))
#define PURE __attribute__((const))
// For a long function that could not be vectorised anyway.
#define OUTLINED __attribute__((noinline))

// X(..., width, the first part of such a vector, the rest)
#define EACH_VECTOR(X, ...) \
  X(__VA_ARGS__, 2, x, y)   \
  X(__VA_ARGS__, 3, xy, z)  \
  X(__VA_ARGS__, 4, lo, hi) \
  X(__VA_ARGS__, 8, lo, hi) \
  X(__VA_ARGS__, 16, lo, hi)

// X(..., width), with nothing as the width of a scalar
#define EACH_WIDTH(X, ...) \
  X(__VA_ARGS__, )         \
  X(__VA_ARGS__, 2) X(__VA_ARGS__, 3) X(__VA_ARGS__, 4) X(__VA_ARGS__, 8) X(__VA_ARGS__, 16)

#define EACH_SPACE(X, ...) X(__VA_ARGS__, global) X(__VA_ARGS__, local) X(__VA_ARGS__, private)

#define EACH_INTEGER(X) X(char) X(uchar) X(short) X(ushort) X(int) X(uint) X(long) X(ulong)

#define BY_LANE_1_(name, T, n, a, b) \
  OVERLOAD T##n name(T##n p) { return (T##n)(name(p.a), name(p.b)); }
#define BY_LANE_2_(name, T, U, n, a, b) \
  OVERLOAD T##n name(T##n p, U##n q) { return (T##n)(name(p.a, q.a), name(p.b, q.b)); }

// The vector forms of a function of one or two arguments, from its scalar form.
#define BY_LANE_1(name, T) EACH_VECTOR(BY_LANE_1_, name, T)
#define BY_LANE_2(name, T, U) EACH_VECTOR(BY_LANE_2_, name, T, U)

// The functions that libmvec has, and libdevice too.
#define EACH_COMMON_UNARY(X) EACH_CLOSE_UNARY(X) EACH_LOOSE_UNARY(X)
// clang-format off
#define EACH_CLOSE_UNARY(X)                                                               \
  X(acos) X(acosh) X(asin) X(asinh) X(atan) X(atanh) X(cos) X(cosh) X(erf) X(erfc) X(exp) \
  X(exp2) X(expm1) X(log10) X(log1p) X(log2) X(sin) X(sinh) X(tan) X(tanh)
// clang-format on
// For a float, libmvec's forms of these are up to 1 ulp further off than OpenCL allows.
#define EACH_LOOSE_UNARY(X) X(cbrt) X(exp10) X(log)
#define EACH_COMMON_BINARY(X) X(atan2) X(hypot) X(pow)

// The `native_` functions that each target defines for one float.
#define EACH_NATIVE_UNARY(X) \
  X(cos) X(exp) X(exp10) X(exp2) X(log) X(log10) X(log2) X(recip) X(rsqrt) X(sin) X(sqrt) X(tan)

// Declares libclc's own scalar function of this mangled name, for one here that mends its result.
#define LIBCLC(mangled) __asm__("libclc." #mangled)
