// What the uses of <ceria/reduce.h> become; see Compiler/facts/reductions.hpp.
//
// A group's values are combined in one order on both targets: by halves within each 32, and then
// the results of those likewise. The target's file defines `ADD_TO_WORD` for the words of an exact
// sum, and `GATHER` with these two functions:
//
//     ceria_offer_OP_T    each work-item calls it with its value, before a barrier
//     ceria_gather_OP_T   and this after it, which commits the group's result
#pragma once

#include "../../TaskManager/include/ceria/detail/exact_sum.h"
#include "widths.h"

// Clang declares these only for 32 bits; atomics.h defines them.
#define WIDE_ATOMICS(T)                                  \
  OVERLOAD T atom_add(volatile global T* cell, T value); \
  OVERLOAD T atom_min(volatile global T* cell, T value); \
  OVERLOAD T atom_max(volatile global T* cell, T value); \
  OVERLOAD T atom_cmpxchg(volatile global T* cell, T old, T value);
WIDE_ATOMICS(long)
WIDE_ATOMICS(ulong)

#define SUM(a, b) ((a) + (b))
#define MINIMUM(a, b) ((b) < (a) ? (b) : (a))
#define MAXIMUM(a, b) ((a) < (b) ? (b) : (a))

#define EXTENT(d) ((uint)get_local_size(d))
#define GROUP_ITEMS (EXTENT(0) * EXTENT(1) * EXTENT(2))

// Each `commit_OP_T` combines a value into the total that lies `offset` bytes from `start`. Some
// work-items, `step` in all, may call it together with the same value.
#define COMMIT(op, T)                                                                     \
  static void commit_##op##_##T(global char* start, ulong offset, T value, uint is_exact, \
                                uint item, uint step)

#define INTEGER_COMMIT(op, T, action)                    \
  COMMIT(op, T) {                                        \
    if (item == 0) {                                     \
      atom_##action((global T*)(start + offset), value); \
    }                                                    \
  }

// A float's bits are in the order of an integer's, but backwards for a negative one. So -0 is less
// than 0 here, whichever comes first.
#define EXTREME_COMMIT(op, T, SIGNED, action, opposite)            \
  COMMIT(op, T) {                                                  \
    global SIGNED* const total = (global SIGNED*)(start + offset); \
    const SIGNED bits = as_##SIGNED(value);                        \
    if (item != 0 || value != value) {                             \
      return;                                                      \
    }                                                              \
    const SIGNED seen = *(volatile global SIGNED*)total;           \
    if (as_##T(seen) != as_##T(seen)) {                            \
      atom_cmpxchg(total, seen, bits);                             \
    }                                                              \
    if (bits >= 0) {                                               \
      atom_##action(total, bits);                                  \
    } else {                                                       \
      atom_##opposite((global u##SIGNED*)total, (u##SIGNED)bits);  \
    }                                                              \
  }

// Both are LLVM's own atomic addition, of which it makes a loop where there is no instruction.
static void ceria_add_float(global float* total, float value) {
  __nvvm_atom_add_gen_f(total, value);
}
__attribute__((target("sm_60"))) void ceria_add_double(global double* total, double value) {
  __nvvm_atom_add_gen_d(total, value);
}

// Neighbouring threads of a GPU that add to neighbouring words need only one trip to memory.
#define SUM_COMMIT(T)                                                                      \
  COMMIT(sum, T) {                                                                         \
    if (is_exact) {                                                                        \
      const ulong bits = as_ulong((double)value);                                          \
      global long* const words =                                                           \
          (global long*)start + offset / sizeof(T) * exact_words + exact_first_word(bits); \
      for (uint which = item; which < 3; which += step) {                                  \
        ADD_TO_WORD(words + which, exact_digit(bits, which));                              \
      }                                                                                    \
    } else if (item == 0) {                                                                \
      ceria_add_##T((global T*)(start + offset), value);                                   \
    }                                                                                      \
  }

// `ceria_commit_OP_T` is for a value that is not gathered.
#define REDUCTION(op, T, COMBINE, identity)                                                \
  void ceria_commit_##op##_##T(global char* start, ulong offset, T value, uint is_exact) { \
    commit_##op##_##T(start, offset, value, is_exact, 0, 1);                               \
  }                                                                                        \
  GATHER(op, T, COMBINE, identity)

#define REDUCTIONS(T, least, greatest)     \
  REDUCTION(sum, T, SUM, 0)                \
  REDUCTION(minimum, T, MINIMUM, greatest) \
  REDUCTION(maximum, T, MAXIMUM, least)

#define INTEGER_REDUCTIONS(T, least, greatest) \
  INTEGER_COMMIT(sum, T, add)                  \
  INTEGER_COMMIT(minimum, T, min)              \
  INTEGER_COMMIT(maximum, T, max)              \
  REDUCTIONS(T, least, greatest)

#define FLOAT_REDUCTIONS(T, SIGNED)            \
  SUM_COMMIT(T)                                \
  EXTREME_COMMIT(minimum, T, SIGNED, min, max) \
  EXTREME_COMMIT(maximum, T, SIGNED, max, min) \
  REDUCTIONS(T, -INFINITY, INFINITY)

INTEGER_REDUCTIONS(int, INT_MIN, INT_MAX)
INTEGER_REDUCTIONS(uint, 0, UINT_MAX)
INTEGER_REDUCTIONS(long, LONG_MIN, LONG_MAX)
INTEGER_REDUCTIONS(ulong, 0, ULONG_MAX)
FLOAT_REDUCTIONS(float, int)
FLOAT_REDUCTIONS(double, long)
