// How one thread combines the values of a group, in the lanes of a vector; see reductions.h.
#pragma once

#include "widths.h"

// The work-items of a last group that lie past the range's end have not run.
#define INSIDE(d) (get_global_size(d) - get_group_id(d) * get_local_size(d))

#define GATHER(op, T, COMBINE, identity)                                                         \
  static T of_32_##op##_##T(local T* values) {                                                   \
    const T##16 sixteen = COMBINE(((local T##16 *)values)[0], ((local T##16 *)values)[1]);       \
    const T##8 eight = COMBINE(sixteen.lo, sixteen.hi);                                          \
    const T##4 four = COMBINE(eight.lo, eight.hi);                                               \
    const T##2 two = COMBINE(four.lo, four.hi);                                                  \
    return COMBINE(two.lo, two.hi);                                                              \
  }                                                                                              \
  void ceria_offer_##op##_##T(local T* room, T value) {                                          \
    room[(get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) +           \
         get_local_id(0)] = value;                                                               \
  }                                                                                              \
  void ceria_gather_##op##_##T(local T* room, global char* start, ulong offset, uint is_exact) { \
    if ((get_local_id(0) | get_local_id(1) | get_local_id(2)) != 0) {                            \
      return;                                                                                    \
    }                                                                                            \
    const uint width = get_local_size(0);                                                        \
    const uint height = get_local_size(1);                                                       \
    uint count = GROUP_ITEMS;                                                                    \
    const bool is_whole =                                                                        \
        INSIDE(0) >= width && INSIDE(1) >= height && INSIDE(2) >= get_local_size(2);             \
    ROLLED for (uint row = 0; !is_whole && row * width < count; ++row) {                         \
      const bool is_inside = row % height < INSIDE(1) && row / height < INSIDE(2);               \
      for (size_t x = is_inside ? INSIDE(0) : 0; x < width; ++x) {                               \
        room[row * width + x] = (T)(identity);                                                   \
      }                                                                                          \
    }                                                                                            \
    ROLLED do {                                                                                  \
      vstore16((T##16)(identity), 0, room + count);                                              \
      vstore16((T##16)(identity), 1, room + count);                                              \
      count = (count + 31) / 32;                                                                 \
      ROLLED for (uint part = 0; part < count; ++part) {                                         \
        room[part] = of_32_##op##_##T(room + 32 * part);                                         \
      }                                                                                          \
    }                                                                                            \
    while (count > 1)                                                                            \
      ;                                                                                          \
    if (room[0] != (T)(identity)) {                                                              \
      commit_##op##_##T(start, offset, room[0], is_exact, 0, 1);                                 \
    }                                                                                            \
  }
#define ROLLED _Pragma("clang loop unroll(disable) vectorize(disable)")

// Each call of an entry has its own exact sums. An atomic would hold up the next group's loads.
// `volatile` keeps the work-items' loop from being vectorised, as they may add to the same word.
#define ADD_TO_WORD(word, digit) (*(volatile global long*)(word) += (digit))

#include "reductions.h"
