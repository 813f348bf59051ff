// The numbers of `scrambled` in algorithms_suite.cpp, made on the device.
kernel void scrambled(global uint* numbers, uint seed, uint mask) {
  uint x = (uint)get_global_id(0) + seed * 0x9e3779b9u;
  x = (x ^ x >> 16) * 0x85ebca6bu;
  x = (x ^ x >> 13) * 0xc2b2ae35u;
  numbers[get_global_id(0)] = (x ^ x >> 16) & mask;
}
