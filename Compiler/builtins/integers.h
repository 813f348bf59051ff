// libclc has `mad_hi` only as a macro, and saturates some signed results the wrong way.
#pragma once

#include "widths.h"

#define MAD_HI_(T, n) \
  OVERLOAD T##n mad_hi(T##n a, T##n b, T##n c) { return mul_hi(a, b) + c; }
#define MAD_HI(T) EACH_WIDTH(MAD_HI_, T)
EACH_INTEGER(MAD_HI)

#define SUB_SAT(T, n) \
  OVERLOAD T##n sub_sat(T##n a, T##n b) { return __builtin_elementwise_sub_sat(a, b); }
EACH_WIDTH(SUB_SAT, int)
EACH_WIDTH(SUB_SAT, long)

// The sum has 128 bits, and fits if its high half only repeats the sign of the low one.
#define MAD_SAT(T, n)                                                               \
  OVERLOAD T##n mad_sat(T##n a, T##n b, T##n c) {                                   \
    const u##T##n low = as_u##T##n(a) * as_u##T##n(b) + as_u##T##n(c);              \
    const T##n carry = low < as_u##T##n(c) ? (T##n)1 : (T##n)0;                     \
    const T##n high = mul_hi(a, b) + (c >> 63) + carry;                             \
    return high == as_##T##n(low) >> 63 ? as_##T##n(low) : (high >> 63) ^ LONG_MAX; \
  }
EACH_WIDTH(MAD_SAT, long)
