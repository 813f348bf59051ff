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
#pragma once

#define CERIA_SUM(T, total, value) CERIA_REDUCE_(sum, T, total, value, __COUNTER__)
#define CERIA_MINIMUM(T, total, value) CERIA_REDUCE_(minimum, T, total, value, __COUNTER__)
#define CERIA_MAXIMUM(T, total, value) CERIA_REDUCE_(maximum, T, total, value, __COUNTER__)

// Whether all of a group's work-items come here. Ceria's compiler answers for itself and a driver.
#if defined(__CERIA__)
#define CERIA_ALL_ARRIVE_(total, op) __ceria_all_arrive(total, op)
#elif defined(__CERIA_SOME_RETURN__)
#define CERIA_ALL_ARRIVE_(total, op) 0
#else
#define CERIA_ALL_ARRIVE_(total, op) 1
#endif

#if defined(__OPENCL_VERSION__)

int __ceria_all_arrive(global void* total, int op);
#define CERIA_NUMBER_OF_sum 0
#define CERIA_NUMBER_OF_minimum 1
#define CERIA_NUMBER_OF_maximum 2

// C would take a pointer to another type for the call, but not for the difference.
#define CERIA_REDUCE_(op, T, total, value, use) CERIA_REDUCE_AT_(op, T, total, value, use)
#define CERIA_REDUCE_AT_(op, T, total, value, use) \
  local T ceria_room_##use[CERIA_ROOM_];           \
  (void)sizeof((total) - (global T*)0);            \
  ceria_##op##_##T(total, value, ceria_room_##use)

#define CERIA_ADD_(a, b) ((a) + (b))
#define CERIA_LESSER_(a, b) ((b) < (a) || (a) != (a) ? (b) : (a))
#define CERIA_GREATER_(a, b) ((a) < (b) || (a) != (a) ? (b) : (a))

// Each of the three gives the combination of a group's values, as `value`, to the work-item that
// `leads`. On a device, unless `all_arrive`, each work-item leads with its own.
#ifdef __CERIA_WORKERS__

// One thread runs the whole group, so one work-item does it all, in the lanes of a vector. If some
// may have returned, that is any which has not, and the others count as the identity.
#define CERIA_ROOM_ (4096 + 1)
#define CERIA_GATHER_(T, BITS, COMBINE, identity)                                      \
  uint leader = 0;                                                                     \
  if (!all_arrive) {                                                                   \
    local uint* const any = (local uint*)(room + CERIA_ROOM_ - 1);                     \
    *any = me;                                                                         \
    barrier(CLK_LOCAL_MEM_FENCE);                                                      \
    leader = *any;                                                                     \
    for (uint other = 0; me == leader && other < size; ++other) {                      \
      room[other] = (T)(identity);                                                     \
    }                                                                                  \
    barrier(CLK_LOCAL_MEM_FENCE);                                                      \
  }                                                                                    \
  room[me] = value;                                                                    \
  barrier(CLK_LOCAL_MEM_FENCE);                                                        \
  leads = me == leader;                                                                \
  if (leads) {                                                                         \
    T##16 lanes = (T)(identity);                                                       \
    for (uint first = 0; first + 16 <= size; first += 16) {                            \
      lanes = COMBINE(lanes, vload16(0, room + first));                                \
    }                                                                                  \
    const T##4 four =                                                                  \
        COMBINE(COMBINE(lanes.lo.lo, lanes.lo.hi), COMBINE(lanes.hi.lo, lanes.hi.hi)); \
    T all = COMBINE(COMBINE(four.x, four.y), COMBINE(four.z, four.w));                 \
    for (uint rest = size / 16 * 16; rest < size; ++rest) {                            \
      all = COMBINE(all, room[rest]);                                                  \
    }                                                                                  \
    value = all;                                                                       \
  }

#elif defined(__CERIA_PTX__)

__attribute__((overloadable)) uint ceria_shuffle_down(uint mask, uint value, uint distance);
__attribute__((overloadable)) ulong ceria_shuffle_down(uint mask, ulong value, uint distance);

// Each warp combines its own values, and then the first warp those of all. The first barrier ends a
// group in which a check has failed, whose warps would wait in vain.
#define CERIA_ROOM_ 32
#define CERIA_WARP_(T, BITS, COMBINE, count)                                      \
  for (uint distance = 16; distance > 0; distance /= 2) {                         \
    const T other = as_##T(ceria_shuffle_down(mask, as_##BITS(value), distance)); \
    value = lane + distance < (count) ? COMBINE(value, other) : value;            \
  }
#define CERIA_GATHER_(T, BITS, COMBINE, identity)          \
  const uint lane = me % 32;                               \
  const uint lanes = size - (me - lane);                   \
  const uint warps = (size + 31) / 32;                     \
  const uint mask = lanes >= 32 ? ~0U : (1U << lanes) - 1; \
  if (all_arrive) {                                        \
    barrier(CLK_LOCAL_MEM_FENCE);                          \
    CERIA_WARP_(T, BITS, COMBINE, lanes)                   \
    if (lane == 0) {                                       \
      room[me / 32] = value;                               \
    }                                                      \
    barrier(CLK_LOCAL_MEM_FENCE);                          \
    if (me < 32) {                                         \
      value = room[lane];                                  \
      CERIA_WARP_(T, BITS, COMBINE, warps)                 \
    }                                                      \
    leads = me == 0;                                       \
  }

#else

#define CERIA_ROOM_ 256
#define CERIA_GATHER_(T, BITS, COMBINE, identity)                                 \
  if (all_arrive) {                                                               \
    for (uint first = 0; first < size; first += CERIA_ROOM_) {                    \
      if (me - first < CERIA_ROOM_) {                                             \
        room[me - first] = first == 0 ? value : COMBINE(room[me - first], value); \
      }                                                                           \
      barrier(CLK_LOCAL_MEM_FENCE);                                               \
    }                                                                             \
    for (uint half_way = CERIA_ROOM_ / 2; half_way > 0; half_way /= 2) {          \
      if (me < half_way && me + half_way < size) {                                \
        room[me] = COMBINE(room[me], room[me + half_way]);                        \
      }                                                                           \
      barrier(CLK_LOCAL_MEM_FENCE);                                               \
    }                                                                             \
    leads = me == 0;                                                              \
    value = room[0];                                                              \
  }

#endif

#ifdef __CERIA_PTX__
#define CERIA_ADDS_(T) __attribute__((overloadable)) void ceria_add(global T* total, T value);
CERIA_ADDS_(int)
CERIA_ADDS_(uint)
CERIA_ADDS_(long)
CERIA_ADDS_(ulong)
CERIA_ADDS_(float)
CERIA_ADDS_(double)
#define CERIA_AT_ONCE_sum(total, value) (ceria_add(total, value), true)
#else
#define CERIA_AT_ONCE_sum(total, value) false
#endif
#define CERIA_AT_ONCE_minimum(total, value) false
#define CERIA_AT_ONCE_maximum(total, value) false

// Unless the processor has an instruction for it, a group's result is swapped into the total, and
// what comes out is combined and swapped in again. Groups that collide so merge their results,
// where with compare-and-swap all but one would retry.
#define CERIA_DEFINE_(op, T, BITS, SWAP, COMBINE, identity)                                       \
  static inline void ceria_##op##_##T(global T* total, T value, local T* room) {                  \
    const uint size = get_local_size(0) * get_local_size(1) * get_local_size(2);                  \
    const uint me = (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + \
                    get_local_id(0);                                                              \
    const bool all_arrive = CERIA_ALL_ARRIVE_(total, CERIA_NUMBER_OF_##op);                       \
    bool leads = true;                                                                            \
    CERIA_GATHER_(T, BITS, COMBINE, identity)                                                     \
    if (leads && !CERIA_AT_ONCE_##op(total, value)) {                                             \
      volatile global BITS* const cell = (volatile global BITS*)total;                            \
      const BITS nothing = as_##BITS((T)(identity));                                              \
      for (BITS held = as_##BITS(value); held != nothing;) {                                      \
        const T taken = as_##T(SWAP(cell, nothing));                                              \
        held = SWAP(cell, as_##BITS((T)COMBINE(taken, as_##T(held))));                            \
      }                                                                                           \
    }                                                                                             \
  }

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

extern "C" __device__ int __ceria_all_arrive(void* total, int op);

namespace ceria::device {

enum class Op { sum, minimum, maximum };

template <Op op, class T>
__device__ T combine(T a, T b) {
  if constexpr (op == Op::sum) {
    return a + b;
  } else {
    return (op == Op::minimum ? b < a : a < b) || a != a ? b : a;
  }
}

template <Op op, class T, class Bits>
__device__ void combine_atomically(T* total, T value) {
  constexpr bool is_integer = T(1) / 2 == 0;
  if constexpr (op == Op::sum && is_integer) {
    atomicAdd(reinterpret_cast<Bits*>(total), static_cast<Bits>(value));
#if __CUDA_ARCH__ >= 600
  } else if constexpr (op == Op::sum) {
    atomicAdd(total, value);
#endif
  } else {
    union Cell {
      Bits bits;
      T number;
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

#ifdef __CERIA_WORKERS__

/// Returns true for one thread, which gets the combination of the block's values. Threads that have
/// returned are left out.
template <Op op, class T>
__device__ bool reduce_block(T& value, unsigned me, unsigned size, bool /*all_arrive*/) {
  __shared__ T room[1024];
  __shared__ bool present[1024];
  __shared__ unsigned leader;
  __syncthreads();  // an earlier use may still be reading these
  leader = me;
  __syncthreads();
  if (me == leader) {
    memset(present, 0, size);
  }
  __syncthreads();
  room[me] = value;
  present[me] = me != leader;
  __syncthreads();
  for (unsigned other = 0; me == leader && other < size; ++other) {
    value = present[other] ? combine<op>(value, room[other]) : value;
  }
  return me == leader;
}

#else

#ifdef __CERIA_PTX__
__device__ unsigned shuffle_bits(unsigned, unsigned, unsigned) __asm__("_Z18ceria_shuffle_downjjj");
__device__ size_t shuffle_bits(unsigned, size_t, unsigned) __asm__("_Z18ceria_shuffle_downjmj");

template <class T>
__device__ T __shfl_down_sync(unsigned mask, T value, unsigned distance) {
  if constexpr (sizeof(T) == 4) {
    return __builtin_bit_cast(T, shuffle_bits(mask, __builtin_bit_cast(unsigned, value), distance));
  } else {
    return __builtin_bit_cast(T, shuffle_bits(mask, __builtin_bit_cast(size_t, value), distance));
  }
}
#endif

/// Gives the first of a warp's `lanes` threads the combination of the first `count` values.
template <Op op, class T>
__device__ T reduce_warp(T value, unsigned lane, unsigned lanes, unsigned count) {
  const unsigned mask = lanes >= 32 ? ~0U : (1U << lanes) - 1;
#pragma unroll
  for (unsigned distance = 16; distance > 0; distance /= 2) {
    const T other = __shfl_down_sync(mask, value, distance);
    value = lane + distance < count ? combine<op>(value, other) : value;
  }
  return value;
}

/// Returns true for one thread, which gets the combination of the block's values. If some may have
/// returned, it returns true for each of the others.
template <Op op, class T>
__device__ bool reduce_block(T& value, unsigned me, unsigned size, bool all_arrive) {
  if (!all_arrive) {
    return true;
  }
  __shared__ T room[32];
  const unsigned lane = me % 32;
  const unsigned lanes = size - (me - lane);
  __syncthreads();  // an earlier use may still be reading the room, or a check have failed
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

#endif

template <Op op, class T>
__device__ void reduce(T* total, T value) {
  static_assert(sizeof(T) == 4 || sizeof(T) == 8, "a reduction takes a number of 32 or 64 bits");
  const unsigned me = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  if (reduce_block<op>(value, me, blockDim.x * blockDim.y * blockDim.z,
                       CERIA_ALL_ARRIVE_(total, static_cast<int>(op)))) {
    if constexpr (sizeof(T) == 4) {
      combine_atomically<op, T, unsigned>(total, value);
    } else {
      combine_atomically<op, T, unsigned long long>(total, value);
    }
  }
}

}  // namespace ceria::device

#endif
