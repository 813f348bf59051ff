// Kernels in the styles that other programs write them in.

#ifndef REAL
#define REAL float
#endif

typedef REAL real;
typedef uint4 quad;
typedef struct {
  float x, y;
  int id;
} Particle;
struct Table {
  int entries[300];
};
struct Opaque;

__kernel void widths(__global long* result, char a, uchar b, short c, ushort d, int e,
                     unsigned int f, long g, ulong h) {
  result[0] = a, result[1] = b, result[2] = c, result[3] = d;
  result[4] = e, result[5] = f, result[6] = g, result[7] = h;
}

kernel void scale(global real* restrict to, global const real* from, real factor) {
  to[get_global_id(0)] = from[get_global_id(0)] * factor;
}

kernel void compound(global Particle* particles, Particle step, global struct Table* table,
                     global quad* quads, float4 weights, global struct Opaque* unused) {
  particles[0].x += step.x * weights.w;
  particles[0].id = step.id + table->entries[299];
  quads[0] = quads[0].wzyx;
}

kernel __attribute__((reqd_work_group_size(8, 1, 1))) void group_sums(global int* values,
                                                                      constant int* weights,
                                                                      local int* scratch,
                                                                      volatile global int* sums) {
  scratch[get_local_id(0)] = values[get_global_id(0)] * weights[get_group_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_add(&sums[get_group_id(0)], scratch[7 - get_local_id(0)]);
}

kernel void blur(read_only image2d_t picture, global float* result) { *result = 0; }

kernel void sample(sampler_t how, global float* result) { *result = 0; }
