// The conversions in which libclc misses NaN, the ends of a type's range, or tiny numbers.
#pragma once

#include "widths.h"

// The first number past an integer type's range, which a float holds exactly.
#define LIMIT(F, greatest) ((F)(greatest / 2 + 1) * 2)

#define SATURATE_ROUNDED(F, T, n, mode, function) \
  OVERLOAD T##n convert_##T##n##_sat_##mode(F##n x) { return convert_##T##n##_sat(function(x)); }

#define SATURATE(F, T, least, greatest, n)                                       \
  OVERLOAD T##n convert_##T##n##_sat(F##n x) {                                   \
    const F##n inside = x < LIMIT(F, greatest) ? fmax(x, (F##n)least) : (F##n)0; \
    return select(convert_##T##n(inside), (T##n)greatest,                        \
                  convert_##T##n(x >= LIMIT(F, greatest)));                      \
  }                                                                              \
  SATURATE_ROUNDED(F, T, n, rtz, )                                               \
  SATURATE_ROUNDED(F, T, n, rte, rint)                                           \
  SATURATE_ROUNDED(F, T, n, rtp, ceil)                                           \
  SATURATE_ROUNDED(F, T, n, rtn, floor)

#define SATURATIONS(F)                               \
  EACH_WIDTH(SATURATE, F, char, CHAR_MIN, CHAR_MAX)  \
  EACH_WIDTH(SATURATE, F, uchar, 0, UCHAR_MAX)       \
  EACH_WIDTH(SATURATE, F, short, SHRT_MIN, SHRT_MAX) \
  EACH_WIDTH(SATURATE, F, ushort, 0, USHRT_MAX)      \
  EACH_WIDTH(SATURATE, F, int, INT_MIN, INT_MAX)     \
  EACH_WIDTH(SATURATE, F, uint, 0, UINT_MAX)         \
  EACH_WIDTH(SATURATE, F, long, LONG_MIN, LONG_MAX)  \
  EACH_WIDTH(SATURATE, F, ulong, 0, ULONG_MAX)
SATURATIONS(float)
SATURATIONS(double)

// Takes the nearest float, and its neighbour if that is on the wrong side. `I` has F's size.
#define DIRECTED(F, I, T, greatest, n)                                                    \
  OVERLOAD F##n convert_##F##n##_rtn(T##n x) {                                            \
    const F##n near = convert_##F##n(x);                                                  \
    const I##n above =                                                                    \
        convert_##I##n(convert_##T##n##_sat(near) > x) | (near >= LIMIT(F, greatest));    \
    return above ? as_##F##n(as_##I##n(near) + (near < 0 ? (I##n)1 : (I##n) - 1)) : near; \
  }                                                                                       \
  OVERLOAD F##n convert_##F##n##_rtp(T##n x) {                                            \
    const F##n near = convert_##F##n(x);                                                  \
    const I##n below = convert_##I##n(convert_##T##n##_sat(near) < x);                    \
    return below ? as_##F##n(as_##I##n(near) + (near < 0 ? (I##n) - 1 : (I##n)1)) : near; \
  }                                                                                       \
  OVERLOAD F##n convert_##F##n##_rtz(T##n x) {                                            \
    return convert_##F##n(x) < 0 ? convert_##F##n##_rtp(x) : convert_##F##n##_rtn(x);     \
  }
EACH_WIDTH(DIRECTED, float, int, int, INT_MAX)
EACH_WIDTH(DIRECTED, float, int, uint, UINT_MAX)
EACH_WIDTH(DIRECTED, float, int, long, LONG_MAX)
EACH_WIDTH(DIRECTED, float, int, ulong, ULONG_MAX)
EACH_WIDTH(DIRECTED, double, long, long, LONG_MAX)
EACH_WIDTH(DIRECTED, double, long, ulong, ULONG_MAX)

// The same for `half`. The side is 1 to round up and -1 to round down.
#define STORE_HALVES(F, space, mode, n, a, b)                               \
  OVERLOAD void vstore_half##n##_##mode(F##n x, size_t i, space half* p) {  \
    for (int lane = 0; lane < n; ++lane) {                                  \
      vstore_half_##mode(x[lane], i* n + lane, p);                          \
    }                                                                       \
  }                                                                         \
  OVERLOAD void vstorea_half##n##_##mode(F##n x, size_t i, space half* p) { \
    vstore_half##n##_##mode(x, 0, p + i * (n == 3 ? 4 : n));                \
  }
#define STORE_HALF(F, space, mode, side)                                        \
  OVERLOAD void vstore_half_##mode(F x, size_t i, space half* p) {              \
    short bits;                                                                 \
    vstore_half_rte(x, 0, (half*)&bits);                                        \
    const bool falls_short = side * vload_half(0, (half*)&bits) < side * x;     \
    ((space short*)p)[i] = bits + (!falls_short ? 0 : bits < 0 ? -side : side); \
  }                                                                             \
  EACH_VECTOR(STORE_HALVES, F, space, mode)
#define DIRECTED_HALF(F, space) STORE_HALF(F, space, rtp, 1) STORE_HALF(F, space, rtn, (-1))
EACH_SPACE(DIRECTED_HALF, float)
EACH_SPACE(DIRECTED_HALF, double)
