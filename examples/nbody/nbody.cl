// Defaults, for compiling this file by itself.
#ifndef TILE
#define TILE 64
#endif
#ifndef SOFTENING
#define SOFTENING 0.01f
#endif

// Speeds each body up for a time `kick`, then moves it for a time `drift`.
// A group loads one tile of bodies into local memory at a time, and all its work-items read it.
kernel void nbody_step(global const float4* bodies, global float4* velocities, global float4* moved,
                       uint count, float kick, float drift, local float4* tile) {
  const size_t i = get_global_id(0);
  const float4 self = bodies[i];
  float3 pull = 0;
  for (uint start = 0; start < count; start += TILE) {
    tile[get_local_id(0)] = bodies[start + get_local_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int j = 0; j < TILE; ++j) {
      const float3 apart = tile[j].xyz - self.xyz;
      const float nearness = rsqrt(dot(apart, apart) + SOFTENING);
      pull += apart * (tile[j].w * nearness * nearness * nearness);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  const float4 velocity = velocities[i] + (float4)(kick * pull, 0);
  velocities[i] = velocity;
  moved[i] = self + drift * velocity;
}
