// As much work for each element as `rounds` asks for.
kernel void mix_bits(global const uint* from, global uint* to, uint rounds) {
  uint value = from[get_global_id(0)];
  for (uint round = 0; round < rounds; ++round) {
    value = (value ^ (value >> 15)) * 0x9e3779b1U;
  }
  to[get_global_id(0)] = value;
}
