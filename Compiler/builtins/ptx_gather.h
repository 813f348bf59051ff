// How a block's threads combine their values: each warp its own, and then the first warp those of
// all; see reductions.h.
#pragma once

#include "widths.h"

uint shuffle_word(uint mask, uint value, uint lane,
                  uint last) __asm__("llvm.nvvm.shfl.sync.idx.i32");
uint shuffle_down(uint mask, uint value, uint distance,
                  uint last) __asm__("llvm.nvvm.shfl.sync.down.i32");

#define PLACE(d) ((uint)get_local_id(d))
#define OWN_ITEM ((PLACE(2) * EXTENT(1) + PLACE(1)) * EXTENT(0) + PLACE(0))

// A number as another thread of the warp has it.
#define SHUFFLES(name, shuffle)                                                                \
  static OVERLOAD uint name(uint mask, uint bits, uint other) {                                \
    return shuffle(mask, bits, other, 31);                                                     \
  }                                                                                            \
  static OVERLOAD ulong name(uint mask, ulong bits, uint other) {                              \
    return (ulong)name(mask, (uint)(bits >> 32), other) << 32 | name(mask, (uint)bits, other); \
  }
SHUFFLES(from_lane, shuffle_word)
SHUFFLES(from_below, shuffle_down)
#define BITS_int uint
#define BITS_uint uint
#define BITS_float uint
#define BITS_long ulong
#define BITS_ulong ulong
#define BITS_double ulong
#define SHUFFLE(how, T, value, other) as_##T(how(mask, __builtin_astype(value, BITS_##T), other))

// The first of a warp's `lanes` threads gets the combination of the first `count` values. Where
// those two are constants, the mask and the tests cost nothing.
#define GATHER(op, T, COMBINE, identity)                                                          \
  static inline __attribute__((always_inline))                                                    \
  T by_halves_##op##_##T(T value, uint lane, uint lanes, uint count, uint half_way) {             \
    const uint mask = lanes >= 32 ? ~0U : (1U << lanes) - 1;                                      \
    _Pragma("unroll") for (uint distance = 16; distance > 0; distance /= 2) {                     \
      if (distance <= half_way) {                                                                 \
        const T other = SHUFFLE(from_below, T, value, distance);                                  \
        value = count == 2 * half_way || lane + distance < count ? COMBINE(value, other) : value; \
      }                                                                                           \
    }                                                                                             \
    return value;                                                                                 \
  }                                                                                               \
  void ceria_offer_##op##_##T(local T* room, T value) {                                           \
    const uint item = OWN_ITEM;                                                                   \
    const uint lanes = min(GROUP_ITEMS - item / 32 * 32, 32U);                                    \
    value = GROUP_ITEMS % 32 == 0 ? by_halves_##op##_##T(value, 0, 32, 32, 16)                    \
                                  : by_halves_##op##_##T(value, item % 32, lanes, lanes, 16);     \
    if (item % 32 == 0) {                                                                         \
      room[item / 32] = value;                                                                    \
    }                                                                                             \
  }                                                                                               \
  void ceria_gather_##op##_##T(local T* room, global char* start, ulong offset, uint is_exact) {  \
    const uint lane = OWN_ITEM;                                                                   \
    if (lane >= 32) {                                                                             \
      return;                                                                                     \
    }                                                                                             \
    const uint lanes = min(GROUP_ITEMS, 32U);                                                     \
    const uint warps = (GROUP_ITEMS + 31) / 32;                                                   \
    const uint mask = lanes >= 32 ? ~0U : (1U << lanes) - 1;                                      \
    T value = room[lane < warps ? lane : 0];                                                      \
    value = warps == 8 ? by_halves_##op##_##T(value, 0, 32, 8, 4)                                 \
                       : by_halves_##op##_##T(value, lane, lanes, warps, 16);                     \
    value = SHUFFLE(from_lane, T, value, 0);                                                      \
    offset = from_lane(mask, offset, 0);                                                          \
    if (value != (T)(identity)) {                                                                 \
      commit_##op##_##T(start, offset, value, is_exact, lane, lanes);                             \
    }                                                                                             \
  }

#define ADD_TO_WORD atom_add

#include "reductions.h"
