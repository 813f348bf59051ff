kernel void saxpy(float a, global const float* x, global float* y) {
  const size_t i = get_global_id(0);
  y[i] += a * x[i];
}

kernel void increment(global uint* values) { values[get_global_id(0)] += 1; }

// As much work for each element as `rounds` asks for.
kernel void scramble(global const ulong* from, global ulong* to, uint rounds) {
  ulong value = from[get_global_id(0)];
  for (uint round = 0; round < rounds; ++round) {
    value = (value ^ (value >> 29)) * 0x9e3779b97f4a7c15UL;
  }
  to[get_global_id(0)] = value;
}
