// What a plain CUDA file may use without the toolkit. It is read before the file. Whatever is only
// declared here has the mangled name of an OpenCL C built-in function, and is linked as one.
#pragma once
#pragma clang system_header

#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __host__ __attribute__((host))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __forceinline__ inline
#define __align__(n) __attribute__((aligned(n)))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
#define CERIA_INLINE_ inline __host__ __device__

#define NULL __null
#define offsetof __builtin_offsetof
#define CHAR_BIT 8
#define SCHAR_MAX 127
#define SCHAR_MIN (-128)
#define UCHAR_MAX 255
#define SHRT_MAX 32767
#define SHRT_MIN (-32768)
#define USHRT_MAX 65535
#define INT_MAX __INT_MAX__
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX (~0U)
#define LONG_MAX __LONG_MAX__
#define LONG_MIN (-LONG_MAX - 1)
#define ULONG_MAX (~0UL)
#define LLONG_MAX __LONG_LONG_MAX__
#define LLONG_MIN (-LLONG_MAX - 1)
#define ULLONG_MAX (~0ULL)
#define INT32_MAX INT_MAX
#define INT32_MIN INT_MIN
#define UINT32_MAX UINT_MAX
#define INT64_MAX LONG_MAX
#define INT64_MIN LONG_MIN
#define UINT64_MAX ULONG_MAX
#define SIZE_MAX ULONG_MAX
#define FLT_MAX __FLT_MAX__
#define FLT_MIN __FLT_MIN__
#define FLT_EPSILON __FLT_EPSILON__
#define DBL_MAX __DBL_MAX__
#define DBL_MIN __DBL_MIN__
#define DBL_EPSILON __DBL_EPSILON__
#define INFINITY __builtin_inff()
#define HUGE_VALF INFINITY
#define HUGE_VAL __builtin_inf()
#define NAN __builtin_nanf("")
#define M_E 2.7182818284590452354
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_LOG2E 1.4426950408889634074
#define M_PI 3.14159265358979323846
#define M_PI_2 (M_PI / 2)
#define M_PI_4 (M_PI / 4)
#define M_1_PI 0.31830988618379067154
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 (M_SQRT2 / 2)

#define CERIA_STANDARD_(name) \
  namespace std {             \
  using ::name;               \
  }
#define CERIA_TYPE_(name, ...) \
  typedef __VA_ARGS__ name;    \
  CERIA_STANDARD_(name)
CERIA_TYPE_(size_t, unsigned long)
CERIA_TYPE_(ptrdiff_t, long)
CERIA_TYPE_(intptr_t, long)
CERIA_TYPE_(uintptr_t, unsigned long)
CERIA_TYPE_(int8_t, signed char)
CERIA_TYPE_(uint8_t, unsigned char)
CERIA_TYPE_(int16_t, short)
CERIA_TYPE_(uint16_t, unsigned short)
CERIA_TYPE_(int32_t, int)
CERIA_TYPE_(uint32_t, unsigned)
CERIA_TYPE_(int64_t, long)
CERIA_TYPE_(uint64_t, unsigned long)
typedef unsigned short ushort;
typedef unsigned uint;
typedef unsigned long ulong;

// Vectors

#define CERIA_VECTORS_(name, T)                                             \
  struct name##1 {                                                          \
    T x;                                                                    \
  };                                                                        \
  struct __align__(2 * sizeof(T)) name##2 {                                 \
    T x, y;                                                                 \
  };                                                                        \
  struct name##3 {                                                          \
    T x, y, z;                                                              \
  };                                                                        \
  struct __align__(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 {            \
    T x, y, z, w;                                                           \
  };                                                                        \
  CERIA_INLINE_ name##1 make_##name##1(T x) { return {x}; }                 \
  CERIA_INLINE_ name##2 make_##name##2(T x, T y) { return {x, y}; }         \
  CERIA_INLINE_ name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; } \
  CERIA_INLINE_ name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
CERIA_VECTORS_(char, signed char)
CERIA_VECTORS_(uchar, unsigned char)
CERIA_VECTORS_(short, short)
CERIA_VECTORS_(ushort, unsigned short)
CERIA_VECTORS_(int, int)
CERIA_VECTORS_(uint, unsigned)
CERIA_VECTORS_(long, long)
CERIA_VECTORS_(ulong, unsigned long)
CERIA_VECTORS_(longlong, long long)
CERIA_VECTORS_(ulonglong, unsigned long long)
CERIA_VECTORS_(float, float)
CERIA_VECTORS_(double, double)

struct dim3 {
  unsigned x, y, z;
  CERIA_INLINE_ constexpr dim3(unsigned a = 1, unsigned b = 1, unsigned c = 1) : x(a), y(b), z(c) {}
  CERIA_INLINE_ constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
  CERIA_INLINE_ constexpr operator uint3() const { return {x, y, z}; }
};

// Indices and barriers

#define CERIA_INDEX_(name, symbol)                                            \
  __device__ size_t __ceria_##name(unsigned) __asm__(symbol);                 \
  extern const __device__ struct __ceria_##name##_type {                      \
    static __device__ unsigned get_x() { return __ceria_##name(0); }          \
    static __device__ unsigned get_y() { return __ceria_##name(1); }          \
    static __device__ unsigned get_z() { return __ceria_##name(2); }          \
    __declspec(property(get = get_x)) unsigned x;                             \
    __declspec(property(get = get_y)) unsigned y;                             \
    __declspec(property(get = get_z)) unsigned z;                             \
    __device__ operator uint3() const { return {get_x(), get_y(), get_z()}; } \
    __device__ operator dim3() const { return {get_x(), get_y(), get_z()}; }  \
  } name;
CERIA_INDEX_(threadIdx, "_Z12get_local_idj")
CERIA_INDEX_(blockIdx, "_Z12get_group_idj")
CERIA_INDEX_(blockDim, "_Z14get_local_sizej")
CERIA_INDEX_(gridDim, "_Z14get_num_groupsj")

__device__ void __ceria_wait(unsigned flags) __asm__("_Z7barrierj");
__device__ void __ceria_fence(unsigned flags) __asm__("_Z9mem_fencej");
// Clang knows `__syncthreads` as an instruction of NVPTX.
#define __syncthreads() __ceria_wait(3)
inline __device__ void __threadfence_block() { __ceria_fence(1); }
inline __device__ void __threadfence() { __ceria_fence(3); }
#ifndef __CERIA_PTX__
inline __device__ void __threadfence_system() { __ceria_fence(3); }
#endif

// Memory

extern "C" __host__ __device__ int printf(const char* format, ...);
CERIA_INLINE_ void* memcpy(void* p, const void* q, size_t n) { return __builtin_memcpy(p, q, n); }
CERIA_INLINE_ void* memset(void* p, int byte, size_t n) { return __builtin_memset(p, byte, n); }
CERIA_STANDARD_(printf)
CERIA_STANDARD_(memcpy)
CERIA_STANDARD_(memset)
template <class T>
__device__ T __ldg(const T* p) {
  return *p;
}

#define CERIA_BITS_(name, To, From) \
  inline __device__ To name(From x) { return __builtin_bit_cast(To, x); }
CERIA_BITS_(__float_as_int, int, float)
CERIA_BITS_(__float_as_uint, unsigned, float)
CERIA_BITS_(__int_as_float, float, int)
CERIA_BITS_(__uint_as_float, float, unsigned)
CERIA_BITS_(__double_as_longlong, long long, double)
CERIA_BITS_(__longlong_as_double, double, long long)

// Despite their names, the `__nvvm` functions become LLVM's own atomics, which suit any target.
#define CERIA_ATOMIC_(name, T, builtin) \
  inline __device__ T name(T* p, T value) { return builtin(p, value); }
#define CERIA_ATOMICS_(T, letters)                           \
  CERIA_ATOMIC_(atomicAdd, T, __sync_fetch_and_add)          \
  CERIA_ATOMIC_(atomicSub, T, __sync_fetch_and_sub)          \
  CERIA_ATOMIC_(atomicExch, T, __sync_swap)                  \
  CERIA_ATOMIC_(atomicAnd, T, __sync_fetch_and_and)          \
  CERIA_ATOMIC_(atomicOr, T, __sync_fetch_and_or)            \
  CERIA_ATOMIC_(atomicXor, T, __sync_fetch_and_xor)          \
  CERIA_ATOMIC_(atomicMin, T, __nvvm_atom_min_gen_##letters) \
  CERIA_ATOMIC_(atomicMax, T, __nvvm_atom_max_gen_##letters) \
  inline __device__ T atomicCAS(T* p, T expected, T value) { \
    return __sync_val_compare_and_swap(p, expected, value);  \
  }
CERIA_ATOMICS_(int, i)
CERIA_ATOMICS_(unsigned, ui)
CERIA_ATOMICS_(long long, ll)
CERIA_ATOMICS_(unsigned long long, ull)
CERIA_ATOMIC_(atomicAdd, float, __nvvm_atom_add_gen_f)
CERIA_ATOMIC_(atomicAdd, double, __nvvm_atom_add_gen_d)
inline __device__ float atomicExch(float* p, float value) {
  return __int_as_float(atomicExch((int*)p, __float_as_int(value)));
}
#define CERIA_COUNTER_(name, next)                                             \
  inline __device__ unsigned name(unsigned* p, unsigned last) {                \
    unsigned old = atomicAdd(p, 0U);                                           \
    for (unsigned seen; (seen = atomicCAS(p, old, next)) != old; old = seen) { \
    }                                                                          \
    return old;                                                                \
  }
#ifndef __CERIA_PTX__  // NVRTC has an instruction for each
CERIA_COUNTER_(atomicInc, old >= last ? 0 : old + 1)
CERIA_COUNTER_(atomicDec, old == 0 || old > last ? last : old - 1)
#endif

// Maths. As in C++, other numbers count as doubles.

template <bool>
struct __ceria_if {};
template <>
struct __ceria_if<true> {
  typedef void type;
};
#define CERIA_IF_(condition) class = typename __ceria_if<condition>::type

#define CERIA_UNARY_(name)                                 \
  __host__ __device__ float name(float);                   \
  __host__ __device__ double name(double);                 \
  CERIA_INLINE_ float name##f(float x) { return name(x); } \
  template <class T, CERIA_IF_(__is_integral(T))>          \
  CERIA_INLINE_ double name(T x) {                         \
    return name((double)x);                                \
  }                                                        \
  CERIA_STANDARD_(name)
#define CERIA_BINARY_(name)                                                        \
  __host__ __device__ float name(float, float);                                    \
  __host__ __device__ double name(double, double);                                 \
  CERIA_INLINE_ float name##f(float x, float y) { return name(x, y); }             \
  template <class T, class U, CERIA_IF_(__is_arithmetic(T) && __is_arithmetic(U))> \
  CERIA_INLINE_ double name(T x, U y) {                                            \
    return name((double)x, (double)y);                                             \
  }                                                                                \
  CERIA_STANDARD_(name)
#define CERIA_EACH_(X, a, b, c, d, e) X(a) X(b) X(c) X(d) X(e)
CERIA_EACH_(CERIA_UNARY_, acos, acosh, asin, asinh, atan)
CERIA_EACH_(CERIA_UNARY_, atanh, cbrt, ceil, cos, cosh)
CERIA_EACH_(CERIA_UNARY_, cospi, erf, erfc, exp, exp10)
CERIA_EACH_(CERIA_UNARY_, exp2, expm1, fabs, floor, lgamma)
CERIA_EACH_(CERIA_UNARY_, log, log10, log1p, log2, logb)
CERIA_EACH_(CERIA_UNARY_, rint, round, rsqrt, sin, sinh)
CERIA_EACH_(CERIA_UNARY_, sinpi, sqrt, tan, tanh, tgamma)
CERIA_UNARY_(trunc)
CERIA_EACH_(CERIA_BINARY_, atan2, copysign, fdim, fmax, fmin)
CERIA_EACH_(CERIA_BINARY_, fmod, hypot, nextafter, pow, remainder)
CERIA_INLINE_ float pow(float x, int n) { return pow((double)x, (double)n); }

#define CERIA_REAL_(T, f)                                                           \
  __host__ __device__ T fma(T, T, T);                                               \
  __host__ __device__ T ldexp(T, int);                                              \
  __host__ __device__ T frexp(T, int*);                                             \
  __host__ __device__ T modf(T, T*);                                                \
  CERIA_INLINE_ void sincos##f(T x, T* s, T* c) { *s = sin(x), *c = cos(x); }       \
  CERIA_INLINE_ void sincospi##f(T x, T* s, T* c) { *s = sinpi(x), *c = cospi(x); } \
  CERIA_INLINE_ T nearbyint##f(T x) { return rint(x); }                             \
  CERIA_INLINE_ long lrint##f(T x) { return rint(x); }                              \
  CERIA_INLINE_ long lround##f(T x) { return round(x); }                            \
  CERIA_INLINE_ long long llrint##f(T x) { return rint(x); }                        \
  CERIA_INLINE_ long long llround##f(T x) { return round(x); }                      \
  CERIA_INLINE_ T scalbn##f(T x, int n) { return ldexp(x, n); }                     \
  CERIA_INLINE_ T nan##f(const char*) { return NAN; }                               \
  CERIA_INLINE_ T fdivide##f(T x, T y) { return x / y; }                            \
  CERIA_INLINE_ bool isnan(T x) { return __builtin_isnan(x); }                      \
  CERIA_INLINE_ bool isinf(T x) { return __builtin_isinf(x); }                      \
  CERIA_INLINE_ bool isfinite(T x) { return __builtin_isfinite(x); }                \
  CERIA_INLINE_ bool signbit(T x) { return __builtin_signbit(x); }                  \
  CERIA_INLINE_ T abs(T x) { return fabs(x); }                                      \
  CERIA_INLINE_ T min(T x, T y) { return fmin(x, y); }                              \
  CERIA_INLINE_ T max(T x, T y) { return fmax(x, y); }
CERIA_REAL_(float, f)
CERIA_REAL_(double, )
CERIA_INLINE_ float fmaf(float x, float y, float z) { return fma(x, y, z); }
CERIA_INLINE_ float ldexpf(float x, int n) { return ldexp(x, n); }
CERIA_INLINE_ float frexpf(float x, int* n) { return frexp(x, n); }
CERIA_INLINE_ float modff(float x, float* whole) { return modf(x, whole); }
CERIA_INLINE_ double min(float x, double y) { return fmin(x, y); }
CERIA_INLINE_ double min(double x, float y) { return fmin(x, y); }
CERIA_INLINE_ double max(float x, double y) { return fmax(x, y); }
CERIA_INLINE_ double max(double x, float y) { return fmax(x, y); }

#define CERIA_ORDER_(R, T, U)                                         \
  CERIA_INLINE_ R min(T x, U y) { return (R)y < (R)x ? (R)y : (R)x; } \
  CERIA_INLINE_ R max(T x, U y) { return (R)x < (R)y ? (R)y : (R)x; }
#define CERIA_INTEGER_(T)                             \
  CERIA_INLINE_ T abs(T x) { return x < 0 ? -x : x; } \
  CERIA_ORDER_(T, T, T)                               \
  CERIA_ORDER_(unsigned T, unsigned T, unsigned T)    \
  CERIA_ORDER_(unsigned T, unsigned T, T)             \
  CERIA_ORDER_(unsigned T, T, unsigned T)
CERIA_INTEGER_(int)
CERIA_INTEGER_(long)
CERIA_INTEGER_(long long)
CERIA_INLINE_ long labs(long x) { return abs(x); }
CERIA_INLINE_ long long llabs(long long x) { return abs(x); }
namespace std {
template <class T>
CERIA_INLINE_ constexpr const T& min(const T& x, const T& y) {
  return y < x ? y : x;
}
template <class T>
CERIA_INLINE_ constexpr const T& max(const T& x, const T& y) {
  return x < y ? y : x;
}
template <class T>
CERIA_INLINE_ constexpr const T& clamp(const T& x, const T& least, const T& most) {
  return x < least ? least : most < x ? most : x;
}
}  // namespace std
CERIA_EACH_(CERIA_STANDARD_, fma, ldexp, frexp, modf, abs)
CERIA_EACH_(CERIA_STANDARD_, isnan, isinf, isfinite, signbit, nearbyint)

// The fast approximations are OpenCL C's.
#define CERIA_FAST_(name)                \
  __device__ float native_##name(float); \
  inline __device__ float __##name##f(float x) { return native_##name(x); }
__device__ float native_powr(float, float);
__device__ float native_divide(float, float);
CERIA_EACH_(CERIA_FAST_, sin, cos, tan, exp, exp10)
CERIA_FAST_(log)
CERIA_FAST_(log2)
CERIA_FAST_(log10)
inline __device__ float __powf(float x, float y) { return native_powr(x, y); }
inline __device__ float __fdividef(float x, float y) { return native_divide(x, y); }
inline __device__ void __sincosf(float x, float* s, float* c) { *s = __sinf(x), *c = __cosf(x); }
inline __device__ float __saturatef(float x) { return fmin(fmax(x, 0.0f), 1.0f); }

// Conversions to integers in each direction of rounding, and arithmetic to the nearest.
#define CERIA_ROUNDED_(name, To, From)                       \
  inline __device__ To name##_rn(From x) { return rint(x); } \
  inline __device__ To name##_rz(From x) { return x; }       \
  inline __device__ To name##_ru(From x) { return ceil(x); } \
  inline __device__ To name##_rd(From x) { return floor(x); }
#define CERIA_NEAREST_(T, letter)                                    \
  CERIA_ROUNDED_(__##T##2int, int, T)                                \
  CERIA_ROUNDED_(__##T##2uint, unsigned, T)                          \
  CERIA_ROUNDED_(__##T##2ll, long long, T)                           \
  inline __device__ T __int2##T##_rn(int x) { return x; }            \
  inline __device__ T __uint2##T##_rn(unsigned x) { return x; }      \
  inline __device__ T __##letter##add_rn(T x, T y) { return x + y; } \
  inline __device__ T __##letter##sub_rn(T x, T y) { return x - y; } \
  inline __device__ T __##letter##mul_rn(T x, T y) { return x * y; } \
  inline __device__ T __##letter##div_rn(T x, T y) { return x / y; } \
  inline __device__ T __##letter##rcp_rn(T x) { return 1 / x; }      \
  inline __device__ T __##letter##sqrt_rn(T x) { return sqrt(x); }
CERIA_NEAREST_(float, f)
CERIA_NEAREST_(double, d)
inline __device__ float __fmaf_rn(float x, float y, float z) { return fma(x, y, z); }
inline __device__ double __fma_rn(double x, double y, double z) { return fma(x, y, z); }

inline __device__ int __popc(unsigned x) { return __builtin_popcount(x); }
inline __device__ int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline __device__ int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }
inline __device__ int __clzll(long long x) { return x == 0 ? 64 : __builtin_clzll(x); }
inline __device__ int __ffs(int x) { return __builtin_ffs(x); }
inline __device__ int __ffsll(long long x) { return __builtin_ffsll(x); }
inline __device__ unsigned __brev(unsigned x) { return __builtin_bitreverse32(x); }
inline __device__ int __mulhi(int x, int y) { return (long)x * y >> 32; }
inline __device__ unsigned __umulhi(unsigned x, unsigned y) { return (size_t)x * y >> 32; }
inline __device__ unsigned long long __umul64hi(unsigned long long x, unsigned long long y) {
  return (unsigned __int128)x * y >> 64;
}
inline __device__ int __mul24(int x, int y) { return (long)(x << 8 >> 8) * (y << 8 >> 8); }
inline __device__ unsigned __umul24(unsigned x, unsigned y) {
  return (x & 0xFFFFFF) * (y & 0xFFFFFF);
}
