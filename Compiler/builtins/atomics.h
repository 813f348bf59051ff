// The atomic functions of 64 bits. libclc has those of 32.
#pragma once

#include "widths.h"

#define ATOMIC(T, space, name, builtin) \
  OVERLOAD T atom_##name(volatile space T* p, T value) { return builtin(p, value); }

// Despite their names, the `__nvvm` functions become LLVM's own atomics, which suit any target.
#define ATOMICS(T, letters, space)                                       \
  ATOMIC(T, space, add, __sync_fetch_and_add)                            \
  ATOMIC(T, space, sub, __sync_fetch_and_sub)                            \
  ATOMIC(T, space, xchg, __sync_swap)                                    \
  ATOMIC(T, space, min, __nvvm_atom_min_gen_##letters)                   \
  ATOMIC(T, space, max, __nvvm_atom_max_gen_##letters)                   \
  ATOMIC(T, space, and, __sync_fetch_and_and)                            \
  ATOMIC(T, space, or, __sync_fetch_and_or)                              \
  ATOMIC(T, space, xor, __sync_fetch_and_xor)                            \
  OVERLOAD T atom_inc(volatile space T* p) { return atom_add(p, (T)1); } \
  OVERLOAD T atom_dec(volatile space T* p) { return atom_sub(p, (T)1); } \
  OVERLOAD T atom_cmpxchg(volatile space T* p, T expected, T value) {    \
    return __sync_val_compare_and_swap(p, expected, value);              \
  }

ATOMICS(long, l, global)
ATOMICS(long, l, local)
ATOMICS(ulong, ul, global)
ATOMICS(ulong, ul, local)
