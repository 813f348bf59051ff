// `rounds` steps of a linear congruential generator: as light or as heavy as wanted, and the host
// can check any number of rounds with one multiplication.
kernel void scramble(global const uint* from, global uint* to, uint factor, uint term,
                     uint rounds) {
  const size_t i = get_global_id(0);
  uint value = from[i];
  for (uint round = 0; round < rounds; ++round) {
    value = value * factor + term;
  }
  to[i] = value;
}
