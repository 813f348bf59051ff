// The approximate operators that are the same for every width. packed.cl describes the masks,
// plan.hpp a batch, and tallies.hpp a table.

// Candidates are of two kinds, which are listed apart: 0 surely match, and 1 are in doubt.
uint of_kind(ulong mask, uint kind) {
  const uint sure = mask >> 32;
  return kind == 0 ? sure : (uint)mask & ~sure;
}

// Counts the candidates of each kind, and gives each block of rows its place in their lists.
// Neighbouring rows stay near each other, but not in order.
kernel void place(global const ulong* masks, global uint* starts, global uint* counts,
                  uint blocks) {
  local uint shared[2];
  const size_t block = get_global_id(0);
  const size_t item = get_local_id(0);
  if (item == 0) {
    shared[0] = shared[1] = 0;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  uint start[2];
  for (uint kind = 0; kind < 2; ++kind) {
    uint count = 0;
    for (uint i = 0; i < BLOCK_MASKS && block < blocks; ++i) {
      count += popcount(of_kind(masks[block * BLOCK_MASKS + i], kind));
    }
    start[kind] = count != 0 ? atomic_add(&shared[kind], count) : 0;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (item == 0) {
    shared[0] = atomic_add(&counts[0], shared[0]);
    shared[1] = atomic_add(&counts[1], shared[1]);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (block < blocks) {
    starts[block] = shared[0] + start[0];
    starts[blocks + block] = shared[1] + start[1];
  }
}

// Starts a batch with the row numbers of `count` candidates of one kind, from number `first` on.
kernel void list_rows(global const ulong* masks, global const uint* starts, global uint* rows,
                      uint blocks, uint kind, uint first, uint count, uint first_row) {
  const uint block = get_global_id(0);
  if (block >= blocks) {
    return;
  }
  uint next = starts[kind * blocks + block];
  if (next >= first + count || next + BLOCK_MASKS * 32 <= first) {
    return;
  }
  for (uint i = block * BLOCK_MASKS; i < (block + 1) * BLOCK_MASKS; ++i) {
    for (uint mask = of_kind(masks[i], kind); mask != 0; mask &= mask - 1, ++next) {
      if (next - first < count) {
        rows[next - first] = first_row + i * 32 + popcount(~mask & (mask - 1));
      }
    }
  }
}

// Multiplies each candidate's bounds, or else 1, by the values that its code may stand for.
// Bounds are offsets, from `old_base` before and from `new_base` after.
kernel void multiply(global const uint* codes, global ulong* bounds, uint count, uint shift,
                     ulong spread, ulong origin, ulong sign, uint is_first, ulong old_base,
                     ulong new_base) {
  const size_t i = get_global_id(0);
  if (i < count) {
    const ulong least = (ulong)codes[i] << shift;
    const ulong most = min(least | (((ulong)1 << shift) - 1), spread);
    const ulong2 factor = origin + sign * (ulong2)(least, most);
    const ulong2 old = is_first ? (ulong2)(1) : old_base + vload2(i, bounds);
    const ulong2 a = old * factor.x - new_base;
    const ulong2 b = old * factor.y - new_base;
    const ulong2 low = min(a, b);
    const ulong2 high = max(a, b);
    vstore2((ulong2)(min(low.x, low.y), max(high.x, high.y)), i, bounds);
  }
}

// Appends `bits` bits of a key's code to each candidate's slot, the number of its group.
kernel void add_key(global const uint* codes, global uint* slots, uint count, uint shift, uint bits,
                    uint is_first) {
  const size_t i = get_global_id(0);
  if (i < count) {
    slots[i] = (is_first ? 0 : slots[i] << bits) | codes[i] >> shift;
  }
}

// A cell is a number of three words, lowest first, which is only added to or only raised. This
// needs no atomic operation wider than OpenCL 1.2 promises.
#define DEFINE_UPDATE(name, space)                                     \
  void name(volatile space uint* cell, bool adds, ulong value) {       \
    const uint low = value;                                            \
    if (!adds) {                                                       \
      atomic_max(cell, low);                                           \
      return;                                                          \
    }                                                                  \
    const ulong rest = (value >> 32) + (atomic_add(cell, low) > ~low); \
    if (rest != 0) {                                                   \
      const uint middle = rest;                                        \
      if (atomic_add(cell + 1, middle) > ~middle || rest != middle) {  \
        atomic_inc(cell + 2);                                          \
      }                                                                \
    }                                                                  \
  }
DEFINE_UPDATE(update_local, local)
DEFINE_UPDATE(update_global, global)

// Moves the copies that a work-group has of one cell into the table.
void flush_cell(local const uint* own, uint copies, bool adds, global uint* cell) {
  ulong value = 0;
  uint top = 0;
  for (uint copy = 0; copy < copies; ++copy, own += 6) {
    const ulong part = upsample(own[1], own[0]);
    value = adds ? value + part : max(value, part);
    top += own[2] + (value < part);
  }
  if (value != 0) {
    update_global(cell, adds, value);
  }
  if (top != 0) {
    atomic_add(cell + 2, top);
  }
}

enum { fold_sum, fold_min, fold_max, fold_group };

// Folds candidates into the two cells that the table has for each slot: their lower and their
// upper bounds, or for `fold_group` their count and first row. A table starts as zeros, so a least
// value is kept as the greatest complement. Where slots are few a work-group has several copies of
// each, so that its items seldom meet.
kernel void fold(global const uint* rows, global const uint* slots, global const ulong* bounds,
                 global uint* table, uint count, uint how, uint shift, uint slot_count, uint to) {
  local uint cells[MOST_SLOTS * 6];
  const uint item = get_local_id(0);
  const uint items = get_local_size(0);
  const uint copies = min(32U, MOST_SLOTS / slot_count);
  const bool first_adds = how == fold_sum || how == fold_group;
  const bool second_adds = how == fold_sum;
  for (uint i = item; i < slot_count * copies * 6; i += items) {
    cells[i] = 0;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint i = get_global_id(0); i < count; i += get_global_size(0)) {
    ulong2 pair = how == fold_group ? (ulong2)(1, ~rows[i]) : vload2(i, bounds) >> shift;
    pair = how == fold_min ? ~pair : pair;
    const uint slot = slot_count > 1 ? slots[i] : 0;
    local uint* cell = cells + (slot * copies + (item & (copies - 1))) * 6;
    update_local(cell, first_adds, pair.x);
    update_local(cell + 3, second_adds, pair.y);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint i = item; i < slot_count * 2; i += items) {
    flush_cell(cells + i / 2 * copies * 6 + i % 2 * 3, copies,
               i % 2 == 0 ? first_adds : second_adds, table + to + i * 3);
  }
}
