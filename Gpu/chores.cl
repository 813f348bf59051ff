// Ceria's own small kernels; Gpu/chores.hpp says what each is for. For Ceria's compiler the text of
// exact_sum.h comes before this. A buffer may start `skip` bytes before the part that is meant, to
// suit a driver.

typedef struct {
  uint stop, launch;
  ulong fault, rounds;
  uint over;
} FaultFlags;

// Ceria's compiler gives a kernel its gate by itself.
#ifdef __CERIA__
#define PASS_GATE
#else
#define PASS_GATE                     \
  if (gate != 0 && gate->over != 0) { \
    return;                           \
  }
#endif

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

// -0 is less than 0 here, so that the order of the parts does not matter.
#define COMBINE(NUMBER, T, BITS, WRAPPING, is_negative)                            \
  case NUMBER: {                                                                   \
    global T* const total = (global T*)(totals + skip) + i;                        \
    const T part = ((global const T*)parts)[i];                                    \
    ((global BITS*)parts)[i] = (BITS)identity;                                     \
    if (reduction == 0) {                                                          \
      *total = (T)((WRAPPING)(*total) + (WRAPPING)part);                           \
    } else if ((reduction == 1 ? part < *total : *total < part) || part != part || \
               (part == *total && (is_negative) == (reduction == 1))) {            \
      *total = part;                                                               \
    }                                                                              \
  } break;

kernel void combine(global uchar* totals, global uchar* parts, uint skip, uint count, uint type,
                    uint reduction, ulong identity, global const FaultFlags* gate) {
  PASS_GATE
  const size_t i = get_global_id(0);
  switch (type) {
    COMBINE(3, char, uchar, uint, 0)
    COMBINE(4, uchar, uchar, uint, 0)
    COMBINE(5, short, ushort, uint, 0)
    COMBINE(6, ushort, ushort, uint, 0)
    COMBINE(7, int, uint, uint, 0)
    COMBINE(8, uint, uint, uint, 0)
    COMBINE(9, long, ulong, ulong, 0)
    COMBINE(10, ulong, ulong, ulong, 0)
    COMBINE(12, float, uint, float, as_int(part) < 0)
#ifdef cl_khr_fp64
    COMBINE(13, double, ulong, double, as_long(part) < 0)
#endif
  }
}

#ifdef __CERIA__
// A group for each element, with a work-item for each word.
kernel __attribute__((reqd_work_group_size(exact_words, 1, 1))) void round_sums(
    global uchar* totals, global long* words, uint skip, uint is_float,
    global const FaultFlags* gate) {
  local long sum[exact_words], carries[2][exact_words];
  local int end, rest_end;
  const int own = get_local_id(0);
  global float* const narrow = (global float*)(totals + skip) + get_group_id(0);
  global double* const wide = (global double*)(totals + skip) + get_group_id(0);
  long word = words[get_global_id(0)];
  const ulong old = as_ulong(is_float ? (double)*narrow : *wide);
  words[get_global_id(0)] = 0;
  if (own == 0) {
    end = rest_end = 0;
  }
  const int which = own - exact_first_word(old);
  word += which >= 0 && which < 3 ? exact_digit(old, which) : 0;
  // Two carries leave each word within about half a unit of the next. So the highest that is set
  // gives the sign of all up to it.
#pragma unroll
  for (int pass = 0; pass < 2; ++pass) {
    const long carry = own + 1 < exact_infinities ? ((word >> (exact_digit_bits - 1)) + 1) >> 1 : 0;
    carries[pass][own] = carry;
    barrier(CLK_LOCAL_MEM_FENCE);
    word += (own != 0 ? carries[pass][own - 1] : 0) - (long)((ulong)carry << exact_digit_bits);
  }
  sum[own] = word;
  if (word != 0 && own < exact_infinities) {
    atomic_max(&end, own + 1);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  // Four words hold all the bits that are kept. Of the rest only the sign counts, to break a tie.
  const int first = max(end - 4, 0);
  if (word != 0 && own < first) {
    atomic_max(&rest_end, own + 1);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (own == 0) {
    const long rest = rest_end == 0 ? 0 : sum[rest_end - 1] < 0 ? -1 : 1;
    long top[] = {rest, sum[first], sum[first + 1], sum[first + 2], sum[first + 3]};
    const ulong bits =
        exact_round(top, 5, first - 1, sum[exact_infinities], sum[exact_infinities + 1], is_float);
    if (is_float) {
      *narrow = as_float((uint)bits);
    } else {
      *wide = as_double(bits);
    }
  }
}
#endif

// In these two each work-item has 16 bytes.
kernel void fill(global uchar* to, ulong skip, ulong bytes, ulong pattern,
                 global const FaultFlags* gate) {
  PASS_GATE
  const ulong first = get_global_id(0) * 16;
  const uint count = min(bytes - first, 16UL);
  to += skip + first;
  if (count == 16 && (size_t)to % 16 == 0) {
    *(global ulong2*)to = pattern;
    return;
  }
#pragma unroll
  for (uint byte = 0; byte < 16; ++byte) {
    if (byte < count) {
      to[byte] = pattern >> byte % 8 * 8;
    }
  }
}

kernel void copy(global uchar* to, global const uchar* from, ulong to_skip, ulong from_skip,
                 ulong bytes, global const FaultFlags* gate) {
  PASS_GATE
  const ulong first = get_global_id(0) * 16;
  const uint count = min(bytes - first, 16UL);
  to += to_skip + first;
  from += from_skip + first;
  const size_t both = (size_t)to | (size_t)from | count;
  if (both % 16 == 0) {
    *(global ulong2*)to = *(global const ulong2*)from;
  } else if (both % 4 == 0) {
    for (uint word = 0; word < count / 4; ++word) {
      ((global uint*)to)[word] = ((global const uint*)from)[word];
    }
  } else {
    for (uint byte = 0; byte < count; ++byte) {
      to[byte] = from[byte];
    }
  }
}

// `report` is the address of the host's copy of the flags, which only a CUDA kernel can reach.
kernel void begin_round(global const uchar* flag, uint skip, uint bytes, global FaultFlags* flags,
                        ulong most, ulong report, global const FaultFlags* gate) {
  const FaultFlags before = *flags;
  uchar any = 0;
#pragma unroll
  for (uint byte = 0; byte < 8; ++byte) {
    any |= flag[skip + min(byte, bytes - 1)];
  }
  if (any != 0 && before.rounds < most && (before.launch | before.over) == 0) {
    flags->rounds = before.rounds + 1;
    return;
  }
  flags->over = 1;
#ifdef __CERIA__
  if (before.over == 0) {
    ((volatile global FaultFlags*)report)->rounds = before.rounds;
    ((volatile global FaultFlags*)report)->over = 1;
  }
#endif
}
