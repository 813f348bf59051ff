kernel void count(global ulong* value) { ++value[0]; }
