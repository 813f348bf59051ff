#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#include <ceria/reduce.h>

kernel void increment(global int* counters) { ++counters[get_global_id(0)]; }

kernel void last_of_four(global int* counters, global int* left) {
  ++counters[get_global_id(0)];
  if (get_global_id(0) == 0) {
    --*left;
  }
}

kernel void quarters(global double* x) { x[get_global_id(0)] = get_global_id(0) % 4 * 0.25; }

kernel void dot_product(global const double* x, global const double* y, global double* total) {
  CERIA_SUM(double, total, x[get_global_id(0)] * y[get_global_id(0)]);
}
