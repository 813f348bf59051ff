#include <ceria/reduce.h>

kernel void twice(global float* v) { v[get_global_id(0)] *= 2; }

kernel void add(global float* v, float term) { v[get_global_id(0)] += term; }

kernel void saxpy(float a, global const float* x, global float* y) {
  y[get_global_id(0)] += a * x[get_global_id(0)];
}

// `from` is not const, but is only read.
kernel void assign(global float* from, global float* to) {
  to[get_global_id(0)] = from[get_global_id(0)];
}

kernel void number(global int* cells, int width) {
  const int x = get_global_id(0);
  const int y = get_global_id(1);
  cells[y * width + x] = 100 * y + x;
}

kernel void total(global const float* v, global float* sum) {
  CERIA_SUM(float, sum, v[get_global_id(0)]);
}

kernel void gather(global const float* from, global const int* index, global float* to) {
  to[get_global_id(0)] = from[index[get_global_id(0)]];
}

kernel void reverse_groups(global float* v, local float* room) {
  room[get_local_id(0)] = v[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  v[get_global_id(0)] = room[get_local_size(0) - 1 - get_local_id(0)];
}

kernel void blur(global const float* from, global float* to, uint size, uint front, uint back) {
  const size_t at = front + get_global_id(0);
  const size_t left = at > 0 ? at - 1 : at;
  const size_t right = at + 1 < front + size + back ? at + 1 : at;
  to[get_global_id(0)] = from[left] + from[at] + from[right];
}

typedef struct {
  uchar kind;
  float mass;
  int count;
} Particle;

kernel void grow(global Particle* all, Particle by) {
  all[get_global_id(0)].mass += by.mass * all[get_global_id(0)].kind;
  all[get_global_id(0)].count += by.count;
}

kernel void shift(global float2* v, float2 by) { v[get_global_id(0)] += by; }

kernel void store(global long* to, char small, ulong large) {
  to[0] = small;
  to[1] = large >> 1;
}

kernel void count_down(global int* left) { --*left; }
