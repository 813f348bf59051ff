// The steps of the filter in filter.cpp. transform.hpp describes the tables.

// Defaults, for compiling this file by itself.
#ifndef LANES
#define LANES 128
#endif

float2 times(float2 a, float2 b) { return a.xx * b + (float2)(-a.y, a.y) * b.yx; }
float2 conjugate(float2 a) { return (float2)(a.x, -a.y); }

// Shows Ceria that a group keeps to its own row, so that rows can go to different processors.
uint within(uint index, uint size) { return min(index, size - 1); }

// Each of the next two is called by a whole group, and starts and ends with a barrier.

// Transforms a power of two of values, leaving each frequency at its index with the bits reversed.
void to_reversed_spectrum(global float2* v, uint size, global const float2* twiddles) {
  barrier(CLK_GLOBAL_MEM_FENCE);
  for (uint gap = size / 2; gap > 0; gap /= 2) {
    for (uint pair = get_local_id(0); pair < size / 2; pair += LANES) {
      const uint j = pair & (gap - 1);
      const uint low = within(2 * pair - j, size);
      const uint high = within(low + gap, size);
      const float2 a = v[low];
      const float2 b = v[high];
      v[low] = a + b;
      v[high] = times(a - b, twiddles[within(gap + j, size)]);
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
  }
}

// The way back, but for a factor of the size. A convolution needs no reordering between the two.
void from_reversed_spectrum(global float2* v, uint size, global const float2* twiddles) {
  barrier(CLK_GLOBAL_MEM_FENCE);
  for (uint gap = 1; gap < size; gap *= 2) {
    for (uint pair = get_local_id(0); pair < size / 2; pair += LANES) {
      const uint j = pair & (gap - 1);
      const uint low = within(2 * pair - j, size);
      const uint high = within(low + gap, size);
      const float2 a = v[low];
      const float2 b = times(v[high], conjugate(twiddles[within(gap + j, size)]));
      v[low] = a + b;
      v[high] = a - b;
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
  }
}

// One group transforms one row, in that row's part of the scratch buffer.
__attribute__((reqd_work_group_size(LANES, 1, 1))) kernel void transform_rows(
    global float2* rows, global float2* scratch, global const float2* twiddles,
    global const float2* chirp, global const float2* response, global const uint* frequencies,
    uint length, uint padded) {
  global float2* row = rows + get_global_id(1) * length;
  global float2* v = scratch + get_global_id(1) * padded;
  for (uint i = get_local_id(0); i < padded; i += LANES) {
    v[i] = times(row[within(i, length)], chirp[i]);
  }
  to_reversed_spectrum(v, padded, twiddles);

  const uint convolved = padded == length ? 0 : padded;
  for (uint i = get_local_id(0); i < convolved; i += LANES) {
    v[i] = times(v[i], response[i]);
  }
  from_reversed_spectrum(v, convolved, twiddles);
  for (uint i = get_local_id(0); i < length; i += LANES) {
    row[within(frequencies[i], length)] = times(v[i], chirp[i]);
  }
}

// The range may be wider than the rows of `to`. Asking for its group makes the workers keep to that
// shape, where they would otherwise run along whole rows.
kernel void transpose(global const float2* from, global float2* to, ulong from_length,
                      ulong to_length) {
  const size_t x = get_group_id(0) * get_local_size(0) + get_local_id(0);
  const size_t y = get_global_id(1);
  if (x < to_length) {
    to[y * to_length + x] = from[x * from_length + y];
  }
}

// Also conjugates and scales the spectrum, so that the forward transform leads back from it.
kernel void high_pass(global float2* spectrum, global const float* along,
                      global const float* across, ulong length, float scale) {
  const size_t x = get_global_id(0);
  const size_t y = get_global_id(1);
  global float2* value = spectrum + y * length + x;
  *value = conjugate(*value) * (scale * (1 - along[x] * across[y]));
}
