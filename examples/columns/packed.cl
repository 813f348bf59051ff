// The kernels that read approximations: codes of BITS bits, packed high bit first.

// The code that starts `skip` bits into the word `first`, and may end in `second`.
uint unpack(uint first, uint second, uint skip) {
  const uint rest = skip + BITS > 32 ? second >> (32 - skip) : 0;
  return (first << skip | rest) >> (32 - BITS);
}

// Narrows a selection to a range. A work-item takes 32 rows, which fill exactly BITS words, so
// that every shift is a constant. Their mask has a bit for each row that may match in its low
// half, and for each that surely does in its high half.
// A chunk's first range starts from all of its rows. Each clears the counts, for `place`.
kernel void select_range(global const uint* words, global ulong* masks, global uint* counts,
                         uint mask_count, uint rows, uint is_first, uint maybe_least,
                         uint maybe_most, uint sure_least, uint sure_most) {
  const size_t item = get_global_id(0);
  if (item == 0) {
    counts[0] = counts[1] = 0;
  }
  if (item >= mask_count || (!is_first && masks[item] == 0)) {
    return;
  }
  const uint left = sub_sat(rows, (uint)item * 32);
  const uint present = left >= 32 ? ~0U : (1U << left) - 1;
  const ulong before = is_first ? upsample(present, present) : masks[item];

  uint own[BITS + 1];
#pragma unroll
  for (uint i = 0; i < BITS; ++i) {
    own[i] = words[item * BITS + i];
  }
  own[BITS] = 0;

  uint maybe = 0;
  uint sure = 0;
#pragma unroll
  for (uint row = 0; row < 32; ++row) {
    const uint bit = row * BITS;
    const uint code = unpack(own[bit / 32], own[bit / 32 + 1], bit % 32);
    maybe |= (uint)(code - maybe_least <= maybe_most - maybe_least) << row;
    sure |= (uint)(code - sure_least <= sure_most - sure_least) << row;
  }
  masks[item] = before & upsample(sure_least <= sure_most ? sure : 0U, maybe);
}

// Gathers the codes of these rows.
kernel void project(global const uint* words, global const uint* rows, global uint* codes,
                    uint count, uint bias) {
  const size_t i = get_global_id(0);
  if (i < count) {
    const ulong bit = (ulong)(rows[i] + bias) * BITS;
    codes[i] = unpack(words[bit / 32], words[(bit + BITS - 1) / 32], bit % 32);
  }
}
