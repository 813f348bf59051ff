#include "Gpu/cuda/standard_headers.hpp"

#include <array>

namespace ceria::detail::cuda {
namespace {

// The types are those that libcu++ declares under NVRTC, so that both may be included.
constexpr const char* integers = R"(#pragma once
#define CERIA_TYPE(name, type) typedef type name; namespace std { using ::name; }
#define CERIA_WIDTH(bits, type) \
  CERIA_TYPE(int##bits##_t, signed type) CERIA_TYPE(uint##bits##_t, unsigned type) \
  CERIA_TYPE(int_least##bits##_t, signed type) CERIA_TYPE(uint_least##bits##_t, unsigned type) \
  CERIA_TYPE(int_fast##bits##_t, signed type) CERIA_TYPE(uint_fast##bits##_t, unsigned type)
CERIA_WIDTH(8, char) CERIA_WIDTH(16, short) CERIA_WIDTH(32, int) CERIA_WIDTH(64, long long)
CERIA_TYPE(intptr_t, int64_t) CERIA_TYPE(uintptr_t, uint64_t)
CERIA_TYPE(intmax_t, int64_t) CERIA_TYPE(uintmax_t, uint64_t)
#include <cstddef>
#ifndef INT8_MAX
#define INT8_MAX 127
#define INT16_MAX 32767
#define INT32_MAX 2147483647
#define INT64_MAX 9223372036854775807LL
#define INT8_MIN (-128)
#define INT16_MIN (-32768)
#define INT32_MIN (-INT32_MAX - 1)
#define INT64_MIN (-INT64_MAX - 1)
#define UINT8_MAX 255
#define UINT16_MAX 65535
#define UINT32_MAX 4294967295U
#define UINT64_MAX 18446744073709551615ULL
#define SIZE_MAX UINT64_MAX
#define INT32_C(value) value
#define UINT32_C(value) value##U
#define INT64_C(value) value##LL
#define UINT64_C(value) value##ULL
#endif
)";

constexpr const char* sizes = R"(#pragma once
namespace std { using ::size_t; using ::ptrdiff_t; using nullptr_t = decltype(nullptr); }
#ifndef offsetof
#define offsetof(type, member) ((::size_t)__INTADDR__(&((type*)0)->member))
#endif
)";

constexpr const char* integer_limits = R"(#ifndef CHAR_BIT
#define CHAR_BIT 8
#define SCHAR_MAX 127
#define SCHAR_MIN (-128)
#define UCHAR_MAX 255
#define CHAR_MAX ((char)-1 < 0 ? SCHAR_MAX : UCHAR_MAX)
#define CHAR_MIN ((char)-1 < 0 ? SCHAR_MIN : 0)
#define SHRT_MAX 32767
#define SHRT_MIN (-32768)
#define USHRT_MAX 65535
#define INT_MAX 2147483647
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 4294967295U
#define LONG_MAX 9223372036854775807L
#define LONG_MIN (-LONG_MAX - 1)
#define ULONG_MAX 18446744073709551615UL
#define LLONG_MAX 9223372036854775807LL
#define LLONG_MIN (-LLONG_MAX - 1)
#define ULLONG_MAX 18446744073709551615ULL
#endif
)";

constexpr const char* float_limits = R"(#ifndef FLT_MAX
#define FLT_RADIX 2
#define FLT_MANT_DIG 24
#define FLT_DIG 6
#define FLT_MAX 0x1.fffffep127f
#define FLT_MIN 0x1p-126f
#define FLT_EPSILON 0x1p-23f
#define DBL_MANT_DIG 53
#define DBL_DIG 15
#define DBL_MAX 0x1.fffffffffffffp1023
#define DBL_MIN 0x1p-1022
#define DBL_EPSILON 0x1p-52
#endif
)";

// NVRTC has the functions built in, in the global namespace.
constexpr const char* mathematics = R"(#pragma once
#ifndef M_PI
#define M_PI 3.14159265358979323846
#endif
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_E 2.7182818284590452354
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_LOG2E 1.4426950408889634074
#define M_LOG10E 0.43429448190325182765
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440
#ifndef INFINITY
#define INFINITY __builtin_bit_cast(float, 0x7f800000)
#define NAN __builtin_bit_cast(float, 0x7fc00000)
#endif
#ifndef HUGE_VAL
#define HUGE_VAL ((double)INFINITY)
#define HUGE_VALF INFINITY
#endif
namespace std {
using ::abs, ::fabs, ::fmin, ::fmax, ::fma, ::fmod, ::fdim, ::remainder, ::copysign, ::nextafter;
using ::sqrt, ::cbrt, ::hypot, ::pow, ::exp, ::exp2, ::expm1, ::log, ::log2, ::log10, ::log1p;
using ::sin, ::cos, ::tan, ::asin, ::acos, ::atan, ::atan2, ::erf, ::erfc, ::tgamma, ::lgamma;
using ::sinh, ::cosh, ::tanh, ::asinh, ::acosh, ::atanh, ::frexp, ::ldexp, ::modf, ::scalbn;
using ::floor, ::ceil, ::trunc, ::round, ::lround, ::llround, ::rint, ::lrint, ::nearbyint;
using ::isnan, ::isinf, ::isfinite, ::signbit, ::sqrtf, ::fabsf, ::expf, ::logf, ::powf;
}
)";

constexpr const char* library = R"(#include <cstddef>
namespace std { using ::printf, ::memcpy, ::memset, ::malloc, ::free, ::abs; }
)";

constexpr const char* comparisons = R"(#pragma once
namespace std {
template <class _Type>
constexpr const _Type& min(const _Type& __a, const _Type& __b) { return __b < __a ? __b : __a; }
template <class _Type>
constexpr const _Type& max(const _Type& __a, const _Type& __b) { return __a < __b ? __b : __a; }
template <class _Type>
constexpr const _Type& clamp(const _Type& __value, const _Type& __low, const _Type& __high) {
  return __value < __low ? __low : __high < __value ? __high : __value;
}
}
)";

#define CERIA_FORWARD(name) \
  Header { name, "#include <cuda/std/" name ">\nnamespace std { using namespace ::cuda::std; }\n" }

constexpr std::array headers{
    Header{"cstdint", integers},
    Header{"stdint.h", "#include <cstdint>\n"},
    Header{"cinttypes", "#include <cstdint>\n"},
    Header{"inttypes.h", "#include <cstdint>\n"},
    Header{"cstddef", sizes},
    Header{"stddef.h", sizes},
    Header{"climits", integer_limits},
    Header{"limits.h", integer_limits},
    Header{"cfloat", float_limits},
    Header{"float.h", float_limits},
    Header{"cmath", mathematics},
    Header{"math.h", "#include <cmath>\n"},
    Header{"cstdio", library},
    Header{"stdio.h", library},
    Header{"cstdlib", library},
    Header{"stdlib.h", library},
    Header{"cstring", library},
    Header{"string.h", library},
    Header{"algorithm", comparisons},
    Header{"cassert", ""},
    Header{"assert.h", ""},
    Header{"stdbool.h", ""},
    CERIA_FORWARD("array"),
    CERIA_FORWARD("bit"),
    CERIA_FORWARD("complex"),
    CERIA_FORWARD("concepts"),
    CERIA_FORWARD("functional"),
    CERIA_FORWARD("limits"),
    CERIA_FORWARD("span"),
    CERIA_FORWARD("tuple"),
    CERIA_FORWARD("type_traits"),
    CERIA_FORWARD("utility"),
};

}  // namespace

std::span<const Header> standard_headers() { return headers; }

}  // namespace ceria::detail::cuda
