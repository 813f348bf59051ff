// Defaults, for compiling this file by itself.
#ifndef TILE
#define TILE 64
#endif
#ifndef SOFTENING
#define SOFTENING 0.01f
#endif

// As nbody.cl. The tile is dynamic shared memory, which takes no parameter. Blocks of TILE threads
// divide the range, so no thread lies outside it.
extern "C" __global__ void nbody_step(const float4* bodies, float4* velocities, float4* moved,
                                      unsigned count, unsigned first, float kick, float drift) {
  extern __shared__ float4 tile[];
  const unsigned i = blockIdx.x * TILE + threadIdx.x;
  const float4 self = bodies[first + i];
  float3 pull{0, 0, 0};
  for (unsigned start = 0; start < count; start += TILE) {
    tile[threadIdx.x] = bodies[start + threadIdx.x];
    __syncthreads();
    for (int j = 0; j < TILE; ++j) {
      const float4 other = tile[j];
      const float3 d{other.x - self.x, other.y - self.y, other.z - self.z};
      const float nearness = rsqrtf(d.x * d.x + d.y * d.y + d.z * d.z + SOFTENING);
      const float weight = other.w * nearness * nearness * nearness;
      pull = {pull.x + weight * d.x, pull.y + weight * d.y, pull.z + weight * d.z};
    }
    __syncthreads();
  }
  float4 v = velocities[i];
  v = {v.x + kick * pull.x, v.y + kick * pull.y, v.z + kick * pull.z, 0};
  velocities[i] = v;
  moved[i] = {self.x + drift * v.x, self.y + drift * v.y, self.z + drift * v.z, self.w};
}
