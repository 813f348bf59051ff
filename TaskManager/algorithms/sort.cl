// One pass of a radix sort, by the byte of the keys that starts at bit `shift`. `count_digits`
// fills a table with a row for each digit and a column for each tile. Scanned, that says where
// `move_by_digit` is to put each tile's keys. A group takes only one tile, so that neighbours in
// the result are written at about the same time, and meet in the cache.
//
// The host defines KEY, the unsigned type of a key's size; IS_SIGNED, or INFINITY_BITS for floating
// point; a value as WORDS of the type WORD, with 0 for no values; STAGED, which holds a key or a
// value of one word; and RUN, the keys for each work-item. `length` is TILE, for the CPU's sake.

#define DIGITS GROUP  // each work-item keeps the books of one
#define WARPS (GROUP / WARP)
#define TILE (GROUP * RUN)

typedef KEY Key;
#define SIGN ((Key)1 << (8 * sizeof(Key) - 1))

typedef STAGED Staged;

#if defined(IS_SIGNED) || defined(INFINITY_BITS)
#define LAST_KEY (SIGN - 1)
#else
#define LAST_KEY (~(Key)0)
#endif

// A number that is ordered as the key is. radix.hpp has the same for the CPU.
Key ordered(Key key) {
#if defined(INFINITY_BITS)
  const Key magnitude = key & ~SIGN;
  return magnitude > INFINITY_BITS ? ~(Key)0 : key == magnitude ? SIGN + key : SIGN - magnitude;
#elif defined(IS_SIGNED)
  return key ^ SIGN;
#else
  return key;
#endif
}

uint digit_of(Key key, uint shift) { return (uint)(ordered(key) >> shift) % DIGITS; }

KERNEL count_digits(global const Key* keys, global uint* table, uint size, uint length,
                    uint shift) {
  local uint counts[DIGITS];
  const size_t me = get_local_id(0);
  counts[me] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  const uint first = get_group_id(0) * TILE + me;
  Key own[RUN];
  UNROLLED for (uint i = 0; i < RUN; ++i) {
    own[i] = is_within(first, i * GROUP, size) ? (keys + first)[i * GROUP] : 0;
  }
  UNROLLED for (uint i = 0; i < RUN; ++i) {
    if (is_within(first, i * GROUP, size)) {
      atomic_inc(counts + digit_of(own[i], shift));
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  table[me * get_num_groups(0) + get_group_id(0)] = counts[me];
}

// `lanes_with` gives a bit for each work-item of the warp that has the same digit.
#ifdef __CERIA_PTX__
uint lanes_with(uint digit, local uint* votes) {
  uint lanes = ~0u;
  UNROLLED for (uint bit = 1; bit < DIGITS; bit *= 2) {
    const uint clear = ceria_ballot((digit & bit) == 0);
    lanes &= (digit & bit) == 0 ? clear : ~clear;
  }
  return lanes;
}
#else
uint lanes_with(uint digit, local uint* votes) {
  local uint* const vote = votes + get_local_id(0) / WARP * DIGITS + digit;
  *vote = 0;
  WARP_BARRIER();
  atomic_or(vote, 1u << get_local_id(0) % WARP);
  WARP_BARRIER();
  return *vote;
}
#endif

// Counts one key for each lane, and returns how many of this digit the warp has had before it.
uint rank_in_warp(uint digit, local ushort* counts, local uint* votes) {
  const uint lanes = lanes_with(digit, votes);
  const uint lower = popcount(lanes & ((1u << get_local_id(0) % WARP) - 1));
  const uint earlier = counts[digit];
  WARP_BARRIER();
  if (lower == 0) {
    counts[digit] = earlier + popcount(lanes);
  }
  WARP_BARRIER();
  return earlier + lower;
}

// Each tile is first put in order in local memory, so that the keys of a digit leave it together.
// The last is filled up with LAST_KEY, whose places then lie past the end.
KERNEL move_by_digit(global const Key* keys, global Key* sorted_keys,
#if WORDS > 0
                     global const void* values, global void* sorted_values,
#endif
                     global const uint* table, uint size, uint length, uint shift) {
  local Staged stage[TILE];  // the keys, and then the values, or the indices of longer ones
  local ushort counts[WARPS * DIGITS];
  local uint room[SUM_ROOM];
  local uint offsets[DIGITS];  // from a place in the stage to one in the result

  const size_t me = get_local_id(0);
  local ushort* const own_counts = counts + me / WARP * DIGITS;
  local uint* const votes = (local uint*)stage;  // which is not in use yet
  const uint first = get_group_id(0) * TILE + me / WARP * WARP * RUN + me % WARP;
  const uint first_place = table[me * get_num_groups(0) + get_group_id(0)];

  Key own[RUN];
  UNROLLED for (uint i = 0; i < RUN; ++i) {
    own[i] = is_within(first, i * WARP, size) ? (keys + first)[i * WARP] : LAST_KEY;
  }
  UNROLLED for (uint warp = 0; warp < WARPS; ++warp) { counts[warp * DIGITS + me] = 0; }
  barrier(CLK_LOCAL_MEM_FENCE);
  uint ranks[RUN];
  UNROLLED for (uint i = 0; i < RUN; ++i) {
    ranks[i] = rank_in_warp(digit_of(own[i], shift), own_counts, votes);
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  // Each count becomes the place in the stage of that warp's first key with that digit.
  uint of_digit = 0;
  UNROLLED for (uint warp = 0; warp < WARPS; ++warp) { of_digit += counts[warp * DIGITS + me]; }
  uint all;
  uint start = sum_before(of_digit, room, &all);
  offsets[me] = first_place - start;
  UNROLLED for (uint warp = 0; warp < WARPS; ++warp) {
    const uint of_warp = counts[warp * DIGITS + me];
    counts[warp * DIGITS + me] = start;
    start += of_warp;
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  UNROLLED for (uint i = 0; i < RUN; ++i) {
    ranks[i] += own_counts[digit_of(own[i], shift)];
    stage[min(ranks[i], (uint)TILE - 1)] = own[i];
  }
#if WORDS == 1
  WORD cargo[RUN];
  UNROLLED for (uint i = 0; i < RUN; ++i) {
    cargo[i] =
        is_within(first, i * WARP, size) ? ((global const WORD*)values + first)[i * WARP] : 0;
  }
#endif
  barrier(CLK_LOCAL_MEM_FENCE);
  uint places[RUN];
  UNROLLED for (uint i = 0; i < RUN; ++i) {
    const Key key = stage[i * GROUP + me];
    places[i] = offsets[digit_of(key, shift)] + i * GROUP + me;
    if (places[i] < size) {
      sorted_keys[places[i]] = key;
    }
  }

#if WORDS > 0
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLLED for (uint i = 0; i < RUN; ++i) {
#if WORDS == 1
    stage[min(ranks[i], (uint)TILE - 1)] = cargo[i];
#else
    stage[min(ranks[i], (uint)TILE - 1)] = first + i * WARP;
#endif
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLLED for (uint i = 0; i < RUN; ++i) {
    const Staged staged = stage[i * GROUP + me];
    if (places[i] < size) {
      global WORD* const value = (global WORD*)sorted_values + (ulong)places[i] * WORDS;
#if WORDS == 1
      *value = staged;
#else
      const ulong source = min((uint)staged, size - 1);
      for (ulong word = 0; word < WORDS; ++word) {
        value[word] = ((global const WORD*)values)[source * WORDS + word];
      }
#endif
    }
  }
#endif
}
