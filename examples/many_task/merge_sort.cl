// A merge sort of unsigned words. Its cost does not depend on the keys, and groups never talk to
// each other.
//
// WORD is uint or ulong. A group of GROUP work-items, a power of two, makes one tile of the output,
// GRAIN words to a work-item. An odd GRAIN spreads them over the banks of local memory.

// Defaults, for compiling this file by itself.
#ifndef WORD
#define WORD uint
#endif
#ifndef GROUP
#define GROUP 64
#endif
#ifndef GRAIN
#define GRAIN 7
#endif
#ifndef UNROLLED_ROUNDS
#define UNROLLED_ROUNDS 1
#endif

#define TILE (GROUP * GRAIN)
#define BITS (8 * (uint)sizeof(WORD))
#define GREATEST ((WORD)ULONG_MAX)
#define SIGN ((WORD)1 << (BITS - 1))
#define MANTISSA (((WORD)1 << (BITS == 32 ? 23 : 52)) - 1)
#define PROBES (GROUP < 64 ? GROUP / 2 : 32)
#define GROUP_KERNEL kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
#define EACH_OF_GRAIN(i) _Pragma("unroll") for (uint i = 0; i < GRAIN; ++i)

// The kinds of key, and their mapping to words that sort alike, as in key_order.hpp.
#define UNSIGNED 0
#define SIGNED 1

static inline WORD to_rank(WORD bits, uint kind) {
  return kind == SIGNED ? bits ^ SIGN : (bits ^ (bits >= SIGN ? GREATEST : SIGN)) - MANTISSA;
}

static inline WORD from_rank(WORD rank, uint kind) {
  const WORD flipped = rank + MANTISSA;
  return kind == SIGNED ? rank ^ SIGN : flipped ^ (flipped >= SIGN ? SIGN : GREATEST);
}

// Two sorted sequences of one array.
typedef struct {
  uint a, a_count, b, b_count;
} Pair;

// Gives `mine` the GRAIN words from position `skip` of the pair's merge, and GREATEST past its end.
static inline void merge_grain(local const WORD* tile, Pair pair, uint skip, WORD* mine) {
  uint low = sub_sat(skip, pair.b_count);
  uint high = min(skip, pair.a_count);
  while (low < high) {
    const uint middle = (low + high) / 2;
    const bool taken = tile[pair.a + middle] <= tile[pair.b + skip - 1 - middle];
    low = taken ? middle + 1 : low;
    high = taken ? high : middle;
  }
  const uint a_end = pair.a + pair.a_count;
  const uint b_end = pair.b + pair.b_count;
  uint a = pair.a + low;
  uint b = pair.b + skip - low;
  WORD a_word = a < a_end ? tile[a] : GREATEST;
  WORD b_word = b < b_end ? tile[b] : GREATEST;
  EACH_OF_GRAIN(i) {
    const bool take_a = a_word <= b_word;
    mine[i] = take_a ? a_word : b_word;
    a += take_a;
    b += !take_a;
    const uint next = take_a ? a : b;
    const WORD word = next < (take_a ? a_end : b_end) ? tile[next] : GREATEST;
    a_word = take_a ? word : a_word;
    b_word = take_a ? b_word : word;
  }
}

// Replaces the tile with the work-items' words, in their order.
static inline void share_grains(local WORD* tile, const WORD* mine) {
  const uint id = get_local_id(0);
  barrier(CLK_LOCAL_MEM_FENCE);
  EACH_OF_GRAIN(i) { tile[id * GRAIN + i] = mine[i]; }
  barrier(CLK_LOCAL_MEM_FENCE);
}

// Writes the first `count` of the group's words as keys of `kind`.
static inline void store_tile(global WORD* to, uint count, uint kind, local WORD* tile,
                              WORD* mine) {
  const uint id = get_local_id(0);
  if (kind != UNSIGNED) {
    EACH_OF_GRAIN(i) { mine[i] = from_rank(mine[i], kind); }
  }
  share_grains(tile, mine);
  EACH_OF_GRAIN(i) {
    if (i * GROUP + id < count) {
      to[i * GROUP + id] = tile[i * GROUP + id];
    }
  }
}

// Finds how many words of the pair's first sequence are among the `first`, and among the `last`,
// least words of both: in bounds[0] and bounds[2]. Each search makes PROBES probes at a time,
// because a binary search would spend longer waiting for memory than the merge takes.
static inline void find_tile(global const WORD* from, Pair pair, uint first, uint last,
                             local uint* bounds) {
  const uint id = get_local_id(0);
  const uint side = id / PROBES % 2;
  const uint position = side == 0 ? first : last;
  if (id == 0 || id == PROBES) {
    bounds[2 * side] = sub_sat(position, pair.b_count);
    bounds[2 * side + 1] = min(position, pair.a_count);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  uint span = min(pair.a_count, pair.b_count);
  do {
    const uint low = bounds[2 * side];
    const uint high = bounds[2 * side + 1];
    const uint probe = low + (id % PROBES + 1) * ((high - low) / PROBES + 1) - 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id < 2 * PROBES && probe < high) {
      if (from[pair.a + probe] <= from[pair.b + position - 1 - probe]) {
        atomic_max(&bounds[2 * side], probe + 1);
      } else {
        atomic_min(&bounds[2 * side + 1], probe);
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    span /= PROBES;
  } while (span > 0);
}

// Writes tile number `index` of the pair's merge, which starts at `to`.
static inline void merge_tile(global const WORD* from, Pair pair, uint index, global WORD* to,
                              uint kind, local WORD* tile, local uint* bounds) {
  const uint id = get_local_id(0);
  const uint first = min(index * TILE, pair.a_count + pair.b_count);
  const uint count = min((uint)TILE, pair.a_count + pair.b_count - first);
  find_tile(from, pair, first, first + count, bounds);

  const uint a_count = bounds[2] - bounds[0];
  const uint a = pair.a + bounds[0];
  const uint b = pair.b + first - bounds[0] - a_count;
  WORD mine[GRAIN];
  EACH_OF_GRAIN(i) {
    const uint k = i * GROUP + id;
    mine[i] = k < count ? from[(k < a_count ? a : b) + k] : GREATEST;
  }
  EACH_OF_GRAIN(i) { tile[i * GROUP + id] = mine[i]; }
  barrier(CLK_LOCAL_MEM_FENCE);

  const Pair loaded = {0, a_count, a_count, count - a_count};
  merge_grain(tile, loaded, id * GRAIN, mine);
  store_tile(to + first, count, kind, tile, mine);
}

// Sorts each tile, one to a group. `from` and `to` may be the same.
GROUP_KERNEL sort_tiles(global const WORD* from, global WORD* to, uint count, uint from_kind,
                        uint to_kind) {
  local WORD tile[TILE];
  const uint id = get_local_id(0);
  const uint first = get_group_id(0) * TILE;
  const uint present = min((uint)TILE, count - first);

  WORD mine[GRAIN];
  EACH_OF_GRAIN(i) { mine[i] = i * GROUP + id < present ? from[first + i * GROUP + id] : GREATEST; }
  if (from_kind != UNSIGNED) {
    EACH_OF_GRAIN(i) {
      mine[i] = i * GROUP + id < present ? to_rank(mine[i], from_kind) : GREATEST;
    }
  }
#if UNROLLED_ROUNDS
#pragma unroll
#endif
  for (uint round = 0; round < GRAIN; ++round) {
    EACH_OF_GRAIN(i) {
      if (i % 2 == round % 2 && i + 1 < GRAIN) {
        const WORD least = min(mine[i], mine[i + 1]);
        mine[i + 1] = max(mine[i], mine[i + 1]);
        mine[i] = least;
      }
    }
  }
  barrier(CLK_GLOBAL_MEM_FENCE);
  for (uint width = 1; width < GROUP; width *= 2) {
    share_grains(tile, mine);
    const uint place = id & (2 * width - 1);
    const uint a = (id - place) * GRAIN;
    const Pair pair = {a, width * GRAIN, a + width * GRAIN, width * GRAIN};
    merge_grain(tile, pair, place * GRAIN, mine);
  }
  store_tile(to + first, present, to_kind, tile, mine);
}

// Merges neighbouring runs of `run_length` words, a multiple of TILE. One group to a tile.
GROUP_KERNEL merge_runs(global const WORD* restrict from, global WORD* restrict to, uint count,
                        uint run_length, uint to_kind) {
  local WORD tile[TILE];
  local uint bounds[4];
  const uint index = (uint)get_group_id(0) % (2 * (run_length / TILE));
  const uint a = ((uint)get_group_id(0) - index) * TILE;
  const uint a_count = min(run_length, count - a);
  const Pair pair = {a, a_count, a + a_count, min(run_length, count - a - a_count)};
  merge_tile(from, pair, index, to + a, to_kind, tile, bounds);
}

// Cuts `runs` sorted runs, at most GROUP of them, into pieces for each part of the result.
// Group g finds the g * part_length least words. Its row of `cuts` has runs + 1 entries: entry r
// says how many of those words lie in the runs before run r.
GROUP_KERNEL cut_runs(global const WORD* restrict from, global uint* restrict cuts, uint count,
                      uint runs, uint run_length, uint part_length) {
  local uint totals[BITS];
  local uint below[GROUP];
  local uint equal[GROUP];
  const uint id = get_local_id(0);
  const uint wanted = min((uint)get_group_id(0) * part_length, count);
  const uint start = id < runs ? id * run_length : count;
  for (uint bit = id; bit < BITS; bit += GROUP) {
    totals[bit] = 0;
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  // Settles the word at the cut bit by bit. [low, high) are this run's words with those bits.
  WORD word = 0;
  uint low = 0;
  uint high = min(run_length, count - start);
  for (uint bit = 0; bit < BITS; ++bit) {
    const WORD candidate = word | (SIGN >> bit);
    uint less = low;
    for (uint end = high; less < end;) {
      const uint middle = (less + end) / 2;
      const bool is_less = from[start + middle] < candidate;
      less = is_less ? middle + 1 : less;
      end = is_less ? end : middle;
    }
    atomic_add(&totals[bit], less);
    barrier(CLK_LOCAL_MEM_FENCE);
    const bool set = totals[bit] <= wanted;
    word = set ? candidate : word;
    low = set ? less : low;
    high = set ? high : less;
  }
  below[id] = low;
  equal[id] = high - low;
  barrier(CLK_LOCAL_MEM_FENCE);

  // Words equal to the one at the cut make up the number, the earlier runs' first.
  uint missing = wanted;
  uint below_so_far = 0;
  uint equal_so_far = 0;
  for (uint run = 0; run < runs; ++run) {
    missing -= below[run];
    below_so_far += run <= id ? below[run] : 0;
    equal_so_far += run <= id ? equal[run] : 0;
  }
  global uint* row = cuts + get_group_id(0) * (runs + 1);
  if (id == 0) {
    row[0] = 0;
  }
  if (id < runs) {
    row[id + 1] = below_so_far + min(missing, equal_so_far);
  }
}

// One round of merging the pieces of one part, `width` pieces with the next `width`. The first
// round reads the pieces from their runs; later ones read what the round before wrote.
// It takes a group for each whole tile of the part, and one more for each pair.
GROUP_KERNEL merge_pieces(global const WORD* restrict from, global WORD* restrict to,
                          global const uint* restrict cuts, uint part, uint runs, uint run_length,
                          uint width, uint to_kind) {
  local WORD tile[TILE];
  local uint bounds[4];
  local uint job[6];
  const uint id = get_local_id(0);
  const uint group = get_group_id(0);
  global const uint* before = cuts + part * (runs + 1);
  global const uint* after = before + runs + 1;

  // Each work-item looks at one pair, and one of them finds that this group belongs to it.
  const uint left = min(2 * width * id, runs);
  const uint middle = min(left + width, runs);
  const uint right = min(middle + width, runs);
  const uint start = after[left] - before[left];
  const uint end = after[right] - before[right];
  if (left < runs && start / TILE + id <= group && group <= end / TILE + id) {
    const uint between = after[middle] - before[middle];
    job[0] = width == 1 ? left * run_length + before[middle] - before[left] : start;
    job[1] = between - start;
    job[2] = width == 1 ? middle * run_length + before[right] - before[middle] : between;
    job[3] = end - between;
    job[4] = group - start / TILE - id;
    job[5] = start;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  const Pair pair = {job[0], job[1], job[2], job[3]};
  merge_tile(from, pair, job[4], to + job[5], to_kind, tile, bounds);
}
