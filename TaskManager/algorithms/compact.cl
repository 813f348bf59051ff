// Compaction. `mark_tiles` packs the flags into bits and counts each tile's; once those counts are
// scanned, `keep_marked` copies the elements. The host defines an element as WORDS of the type
// WORD.

#define MASK_BITS 32
#define TILE (GROUP * MASK_BITS)
#define IN_FLIGHT 8  // loads that a work-item starts before it needs the first

// Bit b of the result is for the flag at `first + MASK_BITS * get_local_id(0) + b`.
uint read_mask(global const uint* flags, uint first, uint size) {
  const uint me = get_local_id(0);
  uint mask = 0;
#ifdef __CERIA_PTX__
  // A warp reads the flags of each of its threads together.
  const uint start = first + me / WARP * WARP * MASK_BITS + me % WARP;
  uint read[WARP];
  UNROLLED for (uint lane = 0; lane < WARP; ++lane) {
    read[lane] = is_within(start, lane * MASK_BITS, size) ? (flags + start)[lane * MASK_BITS] : 0;
  }
  UNROLLED for (uint lane = 0; lane < WARP; ++lane) {
    const uint votes = ceria_ballot(read[lane] != 0);
    mask = lane == me % WARP ? votes : mask;
  }
#else
  for (uint bit = 0; bit < MASK_BITS; ++bit) {
    const uint at = first + me * MASK_BITS + bit;
    mask |= at < size && flags[at] != 0 ? 1u << bit : 0;
  }
#endif
  return mask;
}

KERNEL mark_tiles(global const uint* flags, global uint* masks, global uint* counts, uint size) {
  local uint room[SUM_ROOM];
  const uint mask = read_mask(flags, get_group_id(0) * TILE, size);
  masks[get_global_id(0)] = mask;
  uint total;
  sum_before(popcount(mask), room, &total);
  if (get_local_id(0) == 0) {
    counts[get_group_id(0)] = total;
  }
}

KERNEL keep_marked(global const void* from, global const uint* masks, global const uint* starts,
                   global void* to, global uint* count, uint size) {
  local uint room[SUM_ROOM];
  local ushort sources[TILE];  // the places in the tile of what is kept
  const uint me = get_local_id(0);
  const uint first = get_group_id(0) * TILE;
  const uint start = starts[get_group_id(0)];

  uint mask = masks[get_global_id(0)];
  uint kept;
  for (uint rank = sum_before(popcount(mask), room, &kept); mask != 0; mask &= mask - 1) {
    sources[rank++ % TILE] = me * MASK_BITS + popcount(~mask & (mask - 1));
  }
  if (me == 0 && get_group_id(0) == get_num_groups(0) - 1) {
    *count = start + kept;
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  // Consecutive work-items write consecutive words.
  const ulong words = (ulong)kept * WORDS;
  for (ulong next = me; next < words; next += IN_FLIGHT * GROUP) {
    WORD read[IN_FLIGHT];
    UNROLLED for (uint i = 0; i < IN_FLIGHT; ++i) {
      const ulong word = min(next + i * GROUP, words - 1);
      const uint source = min(first + sources[word / WORDS % TILE], size - 1);
      read[i] = ((global const WORD*)from)[(ulong)source * WORDS + word % WORDS];
    }
    UNROLLED for (uint i = 0; i < IN_FLIGHT; ++i) {
      const ulong word = next + i * GROUP;
      const ulong place = (ulong)start * WORDS + word;
      if (word < words && place < (ulong)size * WORDS) {
        ((global WORD*)to)[place] = read[i];
      }
    }
  }
}
