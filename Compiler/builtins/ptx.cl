// The built-in functions of PTX that are a GPU's own instructions, and some that mend libclc's.
#include "ptx_gather.h"
#include "widths.h"

#define NATIVE(name, value) \
  OVERLOAD float native_##name(float x) { return value; }
NATIVE(cos, __nvvm_cos_approx_f(x))
NATIVE(exp, __nvvm_ex2_approx_f(x* M_LOG2E_F))
NATIVE(exp10, __nvvm_ex2_approx_f(x*(M_LN10_F* M_LOG2E_F)))
NATIVE(exp2, __nvvm_ex2_approx_f(x))
NATIVE(log, __nvvm_lg2_approx_f(x) * M_LN2_F)
NATIVE(log10, __nvvm_lg2_approx_f(x) * (M_LN2_F * M_LOG10E_F))
NATIVE(log2, __nvvm_lg2_approx_f(x))
NATIVE(recip, __nvvm_div_approx_f(1, x))
NATIVE(rsqrt, __nvvm_rsqrt_approx_f(x))
NATIVE(sin, __nvvm_sin_approx_f(x))
NATIVE(sqrt, __nvvm_sqrt_approx_f(x))
NATIVE(tan, __nvvm_div_approx_f(__nvvm_sin_approx_f(x), __nvvm_cos_approx_f(x)))
OVERLOAD float native_divide(float x, float y) { return __nvvm_div_approx_f(x, y); }
OVERLOAD float native_powr(float x, float y) {
  return __nvvm_ex2_approx_f(y * __nvvm_lg2_approx_f(x));
}

// This one is within the 2 ulp that `rsqrt` may be off.
OVERLOAD float rsqrt(float x) { return __nvvm_rsqrt_approx_f(x); }

OVERLOAD void mem_fence(cl_mem_fence_flags flags) {
  if (flags & CLK_GLOBAL_MEM_FENCE) {
    __nvvm_membar_gl();
  } else {
    __nvvm_membar_cta();
  }
}

// Without libdevice, maths is libclc's, with these mends.

#define MEND(T, name, mangled, value)       \
  T libclc_##name##_##T(T) LIBCLC(mangled); \
  OVERLOAD T name(T x) { return value; }

// For a large argument it reads far outside its table.
MEND(double, sinh, _Z4sinhd, fabs(x) < 711 ? libclc_sinh_double(x) : x * INFINITY)
MEND(double, cosh, _Z4coshd, fabs(x) < 711 ? libclc_cosh_double(x) : fabs(x) * INFINITY)

// It loses the sign of zero.
#define KEEP_ZERO(name, mangled) MEND(double, name, mangled, x == 0 ? x : libclc_##name##_double(x))
KEEP_ZERO(atan, _Z4atand)
KEEP_ZERO(erf, _Z3erfd)
KEEP_ZERO(expm1, _Z5expm1d)
KEEP_ZERO(sin, _Z3sind)
KEEP_ZERO(tan, _Z3tand)

// It gives zero for a subnormal result.
static float square(float x) { return x * x; }
MEND(float, exp, _Z3expf, x < -87.3f ? square(libclc_exp_float(x / 2)) : libclc_exp_float(x))
MEND(float, exp2, _Z4exp2f, x < -126 ? libclc_exp2_float(x + 64) * 0x1p-64f : libclc_exp2_float(x))
MEND(float, erfc, _Z4erfcf, x > 9 ? erfc((double)x) : libclc_erfc_float(x))

// For the kernels of <ceria/algorithms.hpp>. All 32 threads of a warp must make each call.
uint vote_ballot(uint mask, bool yes) __asm__("llvm.nvvm.vote.ballot.sync");
void warp_barrier(uint mask) __asm__("llvm.nvvm.bar.warp.sync");
OVERLOAD uint ceria_ballot(int yes) { return vote_ballot(~0u, yes != 0); }
OVERLOAD void ceria_warp_barrier(void) { warp_barrier(~0u); }
