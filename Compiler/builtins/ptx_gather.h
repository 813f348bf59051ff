// How a block's threads combine their values: each warp its own, and then the first warp those of
// all; see reductions.h.
#pragma once

#include "widths.h"

uint shuffle_word(uint mask, uint value, uint lane,
                  uint last) __asm__("llvm.nvvm.shfl.sync.idx.i32");

// Any number of 32 or 64 bits, as another thread of the warp has it.
#define FROM_LANE(T, value, lane)                                          \
  ({                                                                       \
    union {                                                                \
      T number;                                                            \
      uint words[2];                                                       \
    } moved = {value};                                                     \
    for (uint word = 0; word < sizeof(T) / 4; ++word) {                    \
      moved.words[word] = shuffle_word(mask, moved.words[word], lane, 31); \
    }                                                                      \
    moved.number;                                                          \
  })

#define WARP_PLACE                                \
  const uint item = OWN_ITEM;                     \
  const uint lane = item % 32;                    \
  const uint lanes = GROUP_ITEMS - (item - lane); \
  const uint mask = lanes >= 32 ? ~0U : (1U << lanes) - 1;

#define BY_HALVES(T, COMBINE, count, from)                                    \
  _Pragma("unroll") for (uint distance = from; distance > 0; distance /= 2) { \
    const T other = FROM_LANE(T, value, lane + distance);                     \
    value = lane + distance < (count) ? COMBINE(value, other) : value;        \
  }

#define GATHER(op, T, COMBINE, identity)                                                         \
  void ceria_offer_##op##_##T(local T* room, T value) {                                          \
    WARP_PLACE                                                                                   \
    BY_HALVES(T, COMBINE, lanes, 16)                                                             \
    if (lane == 0) {                                                                             \
      room[item / 32] = value;                                                                   \
    }                                                                                            \
  }                                                                                              \
  void ceria_gather_##op##_##T(local T* room, global char* start, ulong offset, uint is_exact) { \
    WARP_PLACE                                                                                   \
    if (item >= 32) {                                                                            \
      return;                                                                                    \
    }                                                                                            \
    const uint warps = (GROUP_ITEMS + 31) / 32;                                                  \
    T value = room[lane < warps ? lane : 0];                                                     \
    if (warps > 8) {                                                                             \
      BY_HALVES(T, COMBINE, warps, 16)                                                           \
    } else {                                                                                     \
      BY_HALVES(T, COMBINE, warps, 4)                                                            \
    }                                                                                            \
    value = FROM_LANE(T, value, 0);                                                              \
    offset = FROM_LANE(ulong, offset, 0);                                                        \
    if (value != (T)(identity)) {                                                                \
      commit_##op##_##T(start, offset, value, is_exact, lane, lanes < 32 ? lanes : 32);          \
    }                                                                                            \
  }

#include "reductions.h"
