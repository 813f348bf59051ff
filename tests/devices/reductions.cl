#include <ceria/reduce.h>

kernel void put(global const void* from, global void* to) {
  ((global uchar*)to)[get_global_id(0)] = ((global const uchar*)from)[get_global_id(0)];
}

kernel void add_up(global const int* values, global int* total) {
  CERIA_SUM(int, total, values[get_global_id(0)]);
}

kernel void spread(global const int* total, global int* values) {
  values[get_global_id(0)] = (values[get_global_id(0)] + *total) % 1009;
}

kernel void survey(global const int* values, global double* sums, global long* least,
                   global float* greatest) {
  const int value = values[get_global_id(1) * get_global_size(0) + get_global_id(0)];
  CERIA_SUM(double, sums, value / 4.0);
  CERIA_SUM(double, sums + 1, 1);
  CERIA_MINIMUM(long, least, value * 0x100000000L);
  CERIA_MAXIMUM(float, greatest, -1 - abs(value) * 1.F);
}

kernel void extremes(global const float* values, global float* least, global float* greatest) {
  CERIA_MINIMUM(float, least, values[get_global_id(0)]);
  CERIA_MAXIMUM(float, greatest, values[get_global_id(0)]);
}
