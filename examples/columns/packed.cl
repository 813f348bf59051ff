// The kernels that read approximations: codes of BITS bits, packed high bit first.

// The code that starts `skip` bits into the word `first`, and may end in `second`.
uint unpack(uint first, uint second, uint skip) {
  const uint rest = skip + BITS > 32 ? second >> (32 - skip) : 0;
  return (first << skip | rest) >> (32 - BITS);
}

// Narrows a selection to a range. A work-item takes 32 rows, which fill exactly BITS words, so
// that every shift is a constant. Their mask has a bit for each row that may match in its low
// half, and for each that surely does in its high half.
kernel void select_range(global const uint* words, global ulong* masks, uint mask_count,
                         uint maybe_least, uint maybe_most, uint sure_least, uint sure_most) {
  const size_t item = get_global_id(0);
  if (item >= mask_count || masks[item] == 0) {
    return;
  }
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
  masks[item] &= upsample(sure_least <= sure_most ? sure : 0U, maybe);
}

// Gathers the codes of the rows that the batch lists at `from`, into the batch at `to`.
kernel void project(global const uint* words, global uint* batch, uint count, uint from, uint bias,
                    uint to) {
  const size_t i = get_global_id(0);
  if (i < count) {
    const ulong bit = (ulong)(batch[from + i] + bias) * BITS;
    batch[to + i] = unpack(words[bit / 32], words[(bit + BITS - 1) / 32], bit % 32);
  }
}
