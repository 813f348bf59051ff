// Seven kinds of kernel, as a GPU's programmer would write them. All take the same parameters.
#define PARAMETERS \
  global const float *a, global const float *b, global const uint *index, global float *out, int n

kernel void triad(PARAMETERS) {
  const size_t i = get_global_id(0);
  out[i] = a[i] + 3.f * b[i];
}

kernel void stencil(PARAMETERS) {
  const int x = get_global_id(0);
  const int y = get_global_id(1);
  if (x > 0 && y > 0 && x < n - 1 && y < n - 1) {
    const int at = y * n + x;
    out[at] = 0.2f * (a[at] + a[at - 1] + a[at + 1] + a[at - n] + a[at + n]);
  }
}

kernel void maths(PARAMETERS) {
  const size_t i = get_global_id(0);
  out[i] = exp(a[i]) + log(b[i] + 1.f) + sin(a[i]) + pow(b[i] + 1.f, a[i]);
}

// `index` has where each row starts, and then the column of each entry.
kernel void sparse(PARAMETERS) {
  const int row = get_global_id(0);
  float sum = 0;
  for (uint entry = index[row]; entry < index[row + 1]; ++entry) {
    sum += a[entry] * b[index[n + 1 + entry]];
  }
  out[row] = sum;
}

#define TILE 16

__attribute__((reqd_work_group_size(TILE, TILE, 1))) kernel void product(PARAMETERS) {
  local float left[TILE][TILE];
  local float right[TILE][TILE];
  const int x = get_local_id(0);
  const int y = get_local_id(1);
  const int column = get_global_id(0);
  const int row = get_global_id(1);
  float sum = 0;
  for (int first = 0; first < n; first += TILE) {
    left[y][x] = a[row * n + first + x];
    right[y][x] = b[(first + y) * n + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < TILE; ++k) {
      sum += left[y][k] * right[k][x];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  out[row * n + column] = sum;
}

// The potential at each of `n` bodies. `a` has all x, then all y and all z, and `b` the masses.
kernel void bodies(PARAMETERS) {
  const int i = get_global_id(0);
  const float x = a[i];
  const float y = a[n + i];
  const float z = a[2 * n + i];
  float sum = 0;
  for (int j = 0; j < n; ++j) {
    const float dx = a[j] - x;
    const float dy = a[n + j] - y;
    const float dz = a[2 * n + j] - z;
    sum += b[j] / sqrt(dx * dx + dy * dy + dz * dz + 0.01f);
  }
  out[i] = sum;
}

// The steps of Collatz's sequence from i + 1 down to 1.
kernel void divergent(PARAMETERS) {
  const size_t i = get_global_id(0);
  int steps = 0;
  for (ulong value = i + 1; value != 1; ++steps) {
    value = value % 2 == 0 ? value / 2 : 3 * value + 1;
  }
  out[i] = steps;
}
