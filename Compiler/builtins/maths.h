// Floating-point functions. libclc's vector forms have its scalar ones built in, so any function
// that is replaced here or by a target gets its vector forms here.
#pragma once

#include "widths.h"

#define UNARY(name) BY_LANE_1(name, float) BY_LANE_1(name, double)
#define BINARY(name) BY_LANE_2(name, float, float) BY_LANE_2(name, double, double)
#define WITH_INT(name) BY_LANE_2(name, float, int) BY_LANE_2(name, double, int)
EACH_COMMON_UNARY(UNARY)
EACH_COMMON_BINARY(BINARY)
BY_LANE_1(rsqrt, float)

#define NATIVE(name) BY_LANE_1(native_##name, float)
EACH_NATIVE_UNARY(NATIVE)
BY_LANE_2(native_divide, float, float)
BY_LANE_2(native_powr, float, float)

// Functions of the above, which so become as fast as the target makes those.

#define POWERS(T)                                                                        \
  OVERLOAD T powr(T x, T y) {                                                            \
    const bool undefined =                                                               \
        !(x >= 0) || y != y || (x == 1 && isinf(y)) || (y == 0 && (x == 0 || isinf(x))); \
    return undefined ? NAN : pow(fabs(x), y);                                            \
  }                                                                                      \
  OVERLOAD T pown(T x, int n) { return pow((double)x, (double)n); }
POWERS(float)
POWERS(double)
BINARY(powr)
WITH_INT(pown)

#define HALF_(name, n) \
  OVERLOAD float##n half_##name(float##n x) { return name(x); }
#define HALF(name) EACH_WIDTH(HALF_, name)
HALF(cos)
HALF(exp)
HALF(exp10)
HALF(exp2)
HALF(log)
HALF(log10)
HALF(log2)
HALF(sin)
HALF(tan)

// libclc loses NaN, or the sign of a zero, in these.

#define WITH_POINTER(T, n, space)                                                \
  OVERLOAD T##n sincos(T##n x, space T##n* cosine) {                             \
    *cosine = cos(x);                                                            \
    return sin(x);                                                               \
  }                                                                              \
  OVERLOAD T##n fract(T##n x, space T##n* whole) {                               \
    const T below_one = 1 - (T)(sizeof(T) == 4 ? FLT_EPSILON : DBL_EPSILON) / 2; \
    const T##n part = fmin(x - floor(x), below_one);                             \
    *whole = floor(x);                                                           \
    return x != x ? x : x == 0 || isinf(x) ? copysign((T##n)0, x) : part;        \
  }
#define AT_EACH_WIDTH(T, U, n)                       \
  EACH_SPACE(WITH_POINTER, T, n)                     \
  OVERLOAD T##n nan(U##n code) { return (T##n)NAN; } \
  OVERLOAD T##n clamp(T##n x, T##n low, T##n high) { return fmin(fmax(x, low), high); }
#define WITH_SCALARS(T, n, a, b)                                                                   \
  OVERLOAD T##n clamp(T##n x, T low, T high) { return clamp(x, (T##n)low, (T##n)high); }           \
  OVERLOAD T##n smoothstep(T low, T high, T##n x) { return smoothstep((T##n)low, (T##n)high, x); } \
  OVERLOAD T##n ldexp(T##n x, int k) { return ldexp(x, (int##n)k); }
EACH_WIDTH(AT_EACH_WIDTH, float, uint)
EACH_WIDTH(AT_EACH_WIDTH, double, ulong)
EACH_VECTOR(WITH_SCALARS, float)
EACH_VECTOR(WITH_SCALARS, double)

#define IN_HALF_TURNS(T, letter)                                                                \
  T libclc_sinpi_##T(T) LIBCLC(_Z5sinpi##letter);                                               \
  T libclc_cospi_##T(T) LIBCLC(_Z5cospi##letter);                                               \
  OVERLOAD T sinpi(T x) { return x - floor(x) == 0 ? copysign((T)0, x) : libclc_sinpi_##T(x); } \
  OVERLOAD T cospi(T x) { return libclc_cospi_##T(x) + 0; }                                     \
  OVERLOAD T tanpi(T x) { return sinpi(x) / cospi(x); }                                         \
  OVERLOAD T atanpi(T x) { return atan(x) / (T)M_PI; }
IN_HALF_TURNS(float, f)
IN_HALF_TURNS(double, d)
UNARY(sinpi)
UNARY(cospi)
UNARY(tanpi)
UNARY(atanpi)

// libclc's float functions take subnormal numbers for zero. As doubles they are normal.

#define REMQUO(T, n, space)                                                              \
  OVERLOAD T##n remquo(T##n x, T##n y, space int##n* quotient) {                         \
    return convert_##T##n(remquo(convert_double##n(x), convert_double##n(y), quotient)); \
  }                                                                                      \
  OVERLOAD T##n lgamma_r(T##n x, space int##n* sign) {                                   \
    return convert_##T##n(lgamma_r(convert_double##n(x), sign));                         \
  }
#define AS_DOUBLES(T, n)                                                                \
  EACH_SPACE(REMQUO, T, n)                                                              \
  OVERLOAD T##n lgamma(T##n x) { return convert_##T##n(lgamma(convert_double##n(x))); } \
  OVERLOAD T##n fmod(T##n x, T##n y) {                                                  \
    return convert_##T##n(fmod(convert_double##n(x), convert_double##n(y)));            \
  }                                                                                     \
  OVERLOAD T##n remainder(T##n x, T##n y) {                                             \
    return convert_##T##n(remainder(convert_double##n(x), convert_double##n(y)));       \
  }
EACH_WIDTH(AS_DOUBLES, float)

OVERLOAD float rootn(float x, int n) {
  const float size = pow(fabs((double)x), 1.0 / n);
  return n % 2 != 0 ? copysign(size, x) : n == 0 || x < 0 ? NAN : size;
}
BY_LANE_2(rootn, float, int)

static double power_of_2(int n) { return as_double((long)(n + 1023) << 52); }

// In three steps, of which only the last can round.
OVERLOAD double ldexp(double x, int n) {
  n = clamp(n, -2200, 2200);
  for (int i = 0; i < 2; ++i) {
    const int step = n > 1023 ? 1023 : n < -1022 ? -1022 + 53 : 0;
    x *= power_of_2(step);
    n -= step;
  }
  return x * power_of_2(clamp(n, -1022, 1023));
}
OVERLOAD float ldexp(float x, int n) { return x * power_of_2(clamp(n, -300, 300)); }
WITH_INT(ldexp)
