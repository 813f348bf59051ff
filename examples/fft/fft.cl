// The device's side of transform.cpp and filter.cpp, which explain the steps.

// Defaults, for compiling this file by itself.
#ifndef LANES
#define LANES 128
#endif

float2 times(float2 a, float2 b) { return (float2)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }
float2 conjugate(float2 a) { return (float2)(a.x, -a.y); }

// Each of the next two is called by a whole group, and starts and ends with a barrier.

void to_reversed_spectrum(global float2* v, uint size, global const float2* twiddles) {
  barrier(CLK_GLOBAL_MEM_FENCE);
  for (uint gap = size / 2; gap > 0; gap /= 2) {
    for (uint pair = get_local_id(0); pair < size / 2; pair += LANES) {
      const uint j = pair & (gap - 1);
      const uint i = 2 * pair - j;
      const float2 a = v[i];
      const float2 b = v[i + gap];
      v[i] = a + b;
      v[i + gap] = times(a - b, twiddles[gap + j]);
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
  }
}

void from_reversed_spectrum(global float2* v, uint size, global const float2* twiddles) {
  barrier(CLK_GLOBAL_MEM_FENCE);
  for (uint gap = 1; gap < size; gap *= 2) {
    for (uint pair = get_local_id(0); pair < size / 2; pair += LANES) {
      const uint j = pair & (gap - 1);
      const uint i = 2 * pair - j;
      const float2 b = times(v[i + gap], conjugate(twiddles[gap + j]));
      v[i + gap] = v[i] - b;
      v[i] += b;
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
  }
}

uint reverse_bits(uint index, uint size) {
  uint reversed = 0;
  for (; size > 1; size /= 2, index /= 2) {
    reversed = 2 * reversed + index % 2;
  }
  return reversed;
}

// One group transforms one row, in that row's part of the scratch buffer.
__attribute__((reqd_work_group_size(LANES, 1, 1))) kernel void transform_rows(
    global float2* rows, global float2* scratch, global const float2* twiddles,
    global const float2* chirp, global const float2* response, uint length, uint padded,
    uint count) {
  // Not a guard that returns: before these barriers, PoCL 3.1 miscompiles one.
  const size_t y = min(get_global_id(1), (size_t)count - 1);
  global float2* row = rows + y * length;
  global float2* v = scratch + y * padded;
  const bool direct = padded == length;
  for (uint i = get_local_id(0); i < padded; i += LANES) {
    v[i] = direct ? row[i] : i < length ? times(row[i], chirp[i]) : (float2)(0);
  }
  to_reversed_spectrum(v, padded, twiddles);

  const uint convolved = direct ? 0 : padded;
  for (uint i = get_local_id(0); i < convolved; i += LANES) {
    v[i] = times(v[i], response[i]);
  }
  from_reversed_spectrum(v, convolved, twiddles);
  for (uint i = get_local_id(0); i < length; i += LANES) {
    row[i] = direct ? v[reverse_bits(i, length)] : times(v[i], chirp[i]);
  }
}

kernel void transpose(global const float2* from, global float2* to, ulong from_length,
                      ulong to_length, ulong first_row) {
  const size_t x = get_global_id(0);
  const size_t y = get_global_id(1);
  to[y * to_length + x] = from[x * from_length + first_row + y];
}

kernel void high_pass(global float2* spectrum, global const float* along,
                      global const float* across, ulong length, float scale) {
  const size_t x = get_global_id(0);
  const size_t y = get_global_id(1);
  global float2* value = spectrum + y * length + x;
  *value = conjugate(*value) * (scale * (1 - along[x] * across[y]));
}
