// An exclusive scan that reads and writes each element once, by Merrill and Garland's decoupled
// look-back. A group takes the next tile, posts its total on a board, and works out the sum before
// it from the posts of earlier tiles. That sum is always added up from left to right, so its bits
// do not depend on which posts were there yet. scan.cpp makes the same additions on the CPU.
//
// The host defines PIECES, a Sum's number of 16-bit pieces; RUN, an odd number of elements for each
// work-item; and for floating point, NAN_BITS and their unsigned type BITS.

#define TILE (GROUP * RUN)
#define WINDOW 64      // posts that a group reads at once
#define PATIENCE 4096  // its looks at them, before it stops waiting

#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)

// A post is a word for each piece of a sum, with the post's kind in its upper half. One that is
// half written then reads as NOTHING, so none needs a fence.
typedef JOIN(uint, PIECES) Post;
#define NOTHING 0u
#define OWN_TOTAL 1u
#define RUNNING_TOTAL 2u  // of all the tiles up to this one

void post(volatile global Post* place, uint kind, Sum sum) {
  *place = JOIN(convert_uint, PIECES)(JOIN(as_ushort, PIECES)(sum)) | (Post)(kind << 16);
}

uint read_post(volatile global Post* place, Sum* sum) {
  const Post words = *place;
  *sum = JOIN(as_, SUM)(JOIN(convert_ushort, PIECES)(words & (Post)0xffff));
#if PIECES == 2
  return (words.x & words.y) >> 16;
#else
  return (words.x & words.y & words.z & words.w) >> 16;
#endif
}

#ifndef __CERIA_PTX__
// OpenCL does not promise that a group which has started makes progress while another waits for it.
// So one whose patience has ended does the others' additions itself.

Sum total_of_tile(volatile global const Sum* elements) {
  Sum total = 0;
  for (uint band = 0; band < GROUP / BAND; ++band) {
    Sum of_band = 0;
    for (uint run = 0; run < BAND; ++run) {
      Sum of_run = 0;
      for (uint i = 0; i < RUN; ++i) {
        of_run += *elements++;
      }
      of_band += of_run;
    }
    total += of_band;
  }
  return total;
}

Sum look_back_alone(global const Sum* from, volatile global Post* board, uint tile) {
  Sum before = 0;
  Sum posted = 0;
  uint next = tile;
  while (next > 0 && read_post(board + next - 1, &posted) != RUNNING_TOTAL) {
    --next;
  }
  before = next > 0 ? posted : before;
  for (; next < tile; ++next) {
    uint kind = read_post(board + next, &posted);
    if (kind == NOTHING) {
      // In place, a tile is overwritten only after its last post.
      const Sum total = total_of_tile(from + next * TILE);
      mem_fence(CLK_GLOBAL_MEM_FENCE);
      kind = read_post(board + next, &posted);
      posted = kind == NOTHING ? total : posted;
    }
    before = kind == RUNNING_TOTAL ? posted : before + posted;
  }
  return before;
}
#endif

Sum with_one_nan(Sum sum) {
#ifdef NAN_BITS
  return JOIN(as_, SUM)(isnan(sum) ? (BITS)NAN_BITS : JOIN(as_, BITS)(sum));
#else
  return sum;
#endif
}

// `words` has two boards and then the next ticket, and is all zeros at first. Launches take turns
// at the boards, and each clears the other for the next. A ticket counts through the posts of both.
KERNEL scan_tiles(global const Sum* from, global Sum* to, global uint* words, uint size) {
  local Sum elements[TILE];
  local Sum room[SUM_ROOM];
  local Sum window[WINDOW];
  local Sum before_tile;
  local uint ticket;
  local uint nearest;  // twice the place of the last post that is no OWN_TOTAL, plus 1 if it serves
  local uint has_before_tile;

  const size_t me = get_local_id(0);
  const uint tiles = get_num_groups(0);
  volatile global Post* const posts = (volatile global Post*)words;
  if (me == 0) {
    volatile global uint* const next_ticket = words + 2 * tiles * PIECES;
    ticket = atomic_inc(next_ticket);
    if (ticket == 2 * tiles - 1) {
      atomic_xchg(next_ticket, 0);
    }
    nearest = 0;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  const uint turn = min(ticket / tiles, 1u);
  const uint tile = ticket % tiles;
  volatile global Post* const board = posts + turn * tiles;
  const uint first = tile * TILE + me;

  Sum own[RUN];
  UNROLLED for (uint i = 0; i < RUN; ++i) {
    own[i] = from[min(first + i * GROUP, size - 1)];  // nothing depends on those past the end
  }
  UNROLLED for (uint i = 0; i < RUN; ++i) { elements[i * GROUP + me] = own[i]; }
  barrier(CLK_LOCAL_MEM_FENCE);
  Sum of_run = 0;
  UNROLLED for (uint i = 0; i < RUN; ++i) {
    own[i] = of_run;
    of_run += elements[me * RUN + i];
  }
  Sum total;
  const Sum before_run = sum_before(of_run, room, &total);
  if (me == 0) {
    post(board + tile, OWN_TOTAL, total);
    post(posts + (1 - turn) * tiles + tile, NOTHING, 0);
  }
  UNROLLED for (uint i = 0; i < RUN; ++i) { elements[me * RUN + i] = before_run + own[i]; }

#ifndef __CERIA_PTX__
  uint looks = 0;
#endif
  do {
    if (me < WINDOW) {
      const uint other = tile - WINDOW + me;  // wraps around before the first
      Sum posted = 0;
      const uint kind = other < tiles ? read_post(board + other, &posted) : RUNNING_TOTAL;
      window[me] = posted;
      if (kind != OWN_TOTAL) {
        atomic_max(&nearest, 2 * (uint)me + (kind == RUNNING_TOTAL ? 1 : 0));
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (me == 0) {
      bool found = nearest % 2 == 1;
      Sum before = 0;
      if (found) {
        for (uint i = min(nearest / 2, WINDOW - 1u); i < WINDOW; ++i) {
          before += window[i];
        }
      }
#ifndef __CERIA_PTX__
      if (!found && ++looks == PATIENCE) {
        before = look_back_alone(from, board, tile);
        found = true;
      }
#endif
      if (found) {
        post(board + tile, RUNNING_TOTAL, before + total);
#ifndef __CERIA_PTX__
        mem_fence(CLK_GLOBAL_MEM_FENCE);
#endif
      }
      before_tile = before;
      has_before_tile = found;
      nearest = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  } while (!has_before_tile);

  const Sum before = before_tile;
  UNROLLED for (uint i = 0; i < RUN; ++i) {
    const Sum sum = with_one_nan(before + elements[i * GROUP + me]);
    if (is_within(first, i * GROUP, size)) {
      (to + first)[i * GROUP] = sum;
    }
  }
}
