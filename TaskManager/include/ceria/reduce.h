// For kernel files: combines one value from each work-item into a number in global memory.
//
//     #include <ceria/reduce.h>
//     kernel void dot(global const double* x, global const double* y, global double* total) {
//       CERIA_SUM(double, total, x[get_global_id(0)] * y[get_global_id(0)]);
//     }
//
// CERIA_SUM, CERIA_MINIMUM and CERIA_MAXIMUM are the same in OpenCL C and CUDA. The type is a
// total's, of 32 or 64 bits, in OpenCL spelled int, uint, long, ulong, float or double. Each is a
// statement of the kernel's outermost block. Every work-item of the group must reach it, unless
// Ceria's compiler reads the kernel. Groups may have any shape and size. The number holds its
// result only when the kernel has ended. Like fmin and fmax, CERIA_MINIMUM and CERIA_MAXIMUM pass
// over NaNs.
//
// Ceria's compiler makes its own code for these. The rest is for the drivers' compilers.
#pragma once

#define CERIA_SUM(T, total, value) CERIA_REDUCE_(sum, T, total, value, __COUNTER__)
#define CERIA_MINIMUM(T, total, value) CERIA_REDUCE_(minimum, T, total, value, __COUNTER__)
#define CERIA_MAXIMUM(T, total, value) CERIA_REDUCE_(maximum, T, total, value, __COUNTER__)

// Whether all of a group's work-items come here, as far as Ceria has told a driver.
#ifdef __CERIA_SOME_RETURN__
#define CERIA_ALL_ARRIVE_ 0
#else
#define CERIA_ALL_ARRIVE_ 1
#endif

#if defined(__OPENCL_VERSION__)

// C would take a pointer to another type for the call, but not for the difference.
#define CERIA_REDUCE_(op, T, total, value, use) CERIA_REDUCE_AT_(op, T, total, value, use)
#define CERIA_REDUCE_AT_(op, T, total, value, use) \
  local T ceria_room_##use[CERIA_ROOM_];           \
  (void)sizeof((total) - (global T*)0);            \
  ceria_##op##_##T(total, value, ceria_room_##use)

#ifdef __CERIA__

// The room is only declared, so that what a driver would refuse is refused here too.
#define CERIA_ROOM_ 1
#define CERIA_DEFINE_(op, T, BITS, SWAP, COMBINE, identity)                      \
  void __ceria_reduce_##op##_##T(global T* total, T value);                      \
  static inline void ceria_##op##_##T(global T* total, T value, local T* room) { \
    (void)room;                                                                  \
    __ceria_reduce_##op##_##T(total, value);                                     \
  }

#else

#define CERIA_ADD_(a, b) ((a) + (b))
#define CERIA_LESSER_(a, b) ((b) < (a) || (a) != (a) ? (b) : (a))
#define CERIA_GREATER_(a, b) ((a) < (b) || (a) != (a) ? (b) : (a))

// A group's result, or each work-item's value if not all arrive, is swapped into the total, and
// what comes out is combined and swapped in again. Groups that collide so merge their results,
// where with compare-and-swap all but one would retry.
#define CERIA_ROOM_ 256
#define CERIA_DEFINE_(op, T, BITS, SWAP, COMBINE, identity)                                       \
  static inline void ceria_##op##_##T(global T* total, T value, local T* room) {                  \
    const uint size = get_local_size(0) * get_local_size(1) * get_local_size(2);                  \
    const uint me = (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + \
                    get_local_id(0);                                                              \
    if (CERIA_ALL_ARRIVE_) {                                                                      \
      for (uint first = 0; first < size; first += CERIA_ROOM_) {                                  \
        if (me - first < CERIA_ROOM_) {                                                           \
          room[me - first] = first == 0 ? value : COMBINE(room[me - first], value);               \
        }                                                                                         \
        barrier(CLK_LOCAL_MEM_FENCE);                                                             \
      }                                                                                           \
      for (uint half_way = CERIA_ROOM_ / 2; half_way > 0; half_way /= 2) {                        \
        if (me < half_way && me + half_way < size) {                                              \
          room[me] = COMBINE(room[me], room[me + half_way]);                                      \
        }                                                                                         \
        barrier(CLK_LOCAL_MEM_FENCE);                                                             \
      }                                                                                           \
      value = room[0];                                                                            \
    }                                                                                             \
    if (me == 0 || !CERIA_ALL_ARRIVE_) {                                                          \
      volatile global BITS* const cell = (volatile global BITS*)total;                            \
      const BITS nothing = as_##BITS((T)(identity));                                              \
      for (BITS held = as_##BITS(value); held != nothing;) {                                      \
        const T taken = as_##T(SWAP(cell, nothing));                                              \
        held = SWAP(cell, as_##BITS((T)COMBINE(taken, as_##T(held))));                            \
      }                                                                                           \
    }                                                                                             \
  }

#endif

#define CERIA_DEFINE_ALL_(T, BITS, SWAP, least, greatest)        \
  CERIA_DEFINE_(sum, T, BITS, SWAP, CERIA_ADD_, 0)               \
  CERIA_DEFINE_(minimum, T, BITS, SWAP, CERIA_LESSER_, greatest) \
  CERIA_DEFINE_(maximum, T, BITS, SWAP, CERIA_GREATER_, least)

CERIA_DEFINE_ALL_(int, uint, atomic_xchg, INT_MIN, INT_MAX)
CERIA_DEFINE_ALL_(uint, uint, atomic_xchg, 0, UINT_MAX)
CERIA_DEFINE_ALL_(float, uint, atomic_xchg, -INFINITY, INFINITY)
#ifdef cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
CERIA_DEFINE_ALL_(long, ulong, atom_xchg, LONG_MIN, LONG_MAX)
CERIA_DEFINE_ALL_(ulong, ulong, atom_xchg, 0, ULONG_MAX)
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
CERIA_DEFINE_ALL_(double, ulong, atom_xchg, -INFINITY, INFINITY)
#endif
#endif

#elif defined(__CUDACC__)

#define CERIA_REDUCE_(op, T, total, value, use) \
  ::ceria::device::reduce<::ceria::device::Op::op, T>(total, value)

namespace ceria::device {

enum class Op { sum, minimum, maximum };

#ifdef __CERIA__

#define CERIA_PASS_(name, T)                                          \
  extern "C" __device__ void __ceria_reduce_sum_##name(void*, T);     \
  extern "C" __device__ void __ceria_reduce_minimum_##name(void*, T); \
  extern "C" __device__ void __ceria_reduce_maximum_##name(void*, T); \
  template <Op op>                                                    \
  __device__ void pass(void* total, T value) {                        \
    if constexpr (op == Op::sum) {                                    \
      __ceria_reduce_sum_##name(total, value);                        \
    } else if constexpr (op == Op::minimum) {                         \
      __ceria_reduce_minimum_##name(total, value);                    \
    } else {                                                          \
      __ceria_reduce_maximum_##name(total, value);                    \
    }                                                                 \
  }
CERIA_PASS_(int, int)
CERIA_PASS_(uint, unsigned)
CERIA_PASS_(long, long long)
CERIA_PASS_(ulong, unsigned long long)
CERIA_PASS_(float, float)
CERIA_PASS_(double, double)

template <Op op, class Number>
__device__ void reduce(Number* total, Number value) {
  static_assert(sizeof(Number) == 4 || sizeof(Number) == 8,
                "a reduction takes a number of 32 or 64 bits");
  if constexpr (__is_same(Number, long) || __is_same(Number, unsigned long)) {
    pass<op>(total, value + 0LL);
  } else {
    pass<op>(total, value);
  }
}

#else

template <Op op, class Number>
__device__ Number combine(Number a, Number b) {
  if constexpr (op == Op::sum) {
    return a + b;
  } else {
    return (op == Op::minimum ? b < a : a < b) || a != a ? b : a;
  }
}

template <Op op, class Number, class Bits>
__device__ void combine_atomically(Number* total, Number value) {
  constexpr bool is_integer = Number(1) / 2 == 0;
  if constexpr (op == Op::sum && is_integer) {
    atomicAdd(reinterpret_cast<Bits*>(total), static_cast<Bits>(value));
#if __CUDA_ARCH__ >= 600
  } else if constexpr (op == Op::sum) {
    atomicAdd(total, value);
#endif
  } else {
    union Cell {
      Bits bits;
      Number number;
    };
    Bits* const cell = reinterpret_cast<Bits*>(total);
    for (Cell seen{*static_cast<volatile Bits*>(cell)}, wanted{}, before{};; seen = before) {
      wanted.number = combine<op>(seen.number, value);
      before.bits = wanted.bits == seen.bits ? seen.bits : atomicCAS(cell, seen.bits, wanted.bits);
      if (before.bits == seen.bits) {
        return;
      }
    }
  }
}

/// Gives the first of a warp's `lanes` threads the combination of the first `count` values.
template <Op op, class Number>
__device__ Number reduce_warp(Number value, unsigned lane, unsigned lanes, unsigned count) {
  const unsigned mask = lanes >= 32 ? ~0U : (1U << lanes) - 1;
#pragma unroll
  for (unsigned distance = 16; distance > 0; distance /= 2) {
    const Number other = __shfl_down_sync(mask, value, distance);
    value = lane + distance < count ? combine<op>(value, other) : value;
  }
  return value;
}

/// Returns true for one thread, which gets the combination of the block's values. If some may have
/// returned, it returns true for each of the others.
template <Op op, class Number>
__device__ bool reduce_block(Number& value, unsigned me, unsigned size) {
  if (!CERIA_ALL_ARRIVE_) {
    return true;
  }
  __shared__ Number room[32];
  const unsigned lane = me % 32;
  const unsigned lanes = size - (me - lane);
  __syncthreads();  // an earlier use may still be reading the room
  value = reduce_warp<op>(value, lane, lanes, lanes);
  if (lane == 0) {
    room[me / 32] = value;
  }
  __syncthreads();
  if (me < 32) {
    const unsigned warps = (size + 31) / 32;
    value = reduce_warp<op>(room[lane < warps ? lane : 0], lane, lanes, warps);
  }
  return me == 0;
}

template <Op op, class Number>
__device__ void reduce(Number* total, Number value) {
  static_assert(sizeof(Number) == 4 || sizeof(Number) == 8,
                "a reduction takes a number of 32 or 64 bits");
  const unsigned me = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  if (reduce_block<op>(value, me, blockDim.x * blockDim.y * blockDim.z)) {
    if constexpr (sizeof(Number) == 4) {
      combine_atomically<op, Number, unsigned>(total, value);
    } else {
      combine_atomically<op, Number, unsigned long long>(total, value);
    }
  }
}

#endif

}  // namespace ceria::device

#endif
