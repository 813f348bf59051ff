// c = a * b + SALT for square matrices of a multiple of 8 rows. A new SALT defeats every cache.
#ifndef SALT
#define SALT 0
#endif
#define TILE 8

__attribute__((reqd_work_group_size(TILE, TILE, 1))) kernel void tiled_product(global const uint* a,
                                                                               global const uint* b,
                                                                               global uint* c,
                                                                               uint n) {
  local uint left[TILE][TILE];
  local uint right[TILE][TILE];
  const uint x = get_local_id(0), column = get_global_id(0);
  const uint y = get_local_id(1), row = get_global_id(1);
  uint sum = SALT;
  for (uint first = 0; first < n; first += TILE) {
    left[y][x] = a[row * n + first + x];
    right[y][x] = b[(first + y) * n + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint k = 0; k < TILE; ++k) {
      sum += left[y][k] * right[k][x];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  c[row * n + column] = sum;
}
