#include <ceria/reduce.h>

typedef struct {
  double scale;
  int shift;
} Line;

kernel void set(global int* cell, int value) { *cell = value; }
kernel void add(global int* values, const int term) { values[get_global_id(0)] += term; }
kernel void add_long(global long* values, long term) { values[get_global_id(0)] += term; }
kernel void draw(global double* values, Line line, float2 pair, double more) {
  values[get_global_id(0)] = line.scale * get_global_id(0) + line.shift + pair.y + more;
}
kernel void poke(global int* values, int at) { values[at] = 7; }
kernel void count_down(global int* left) { --*left; }
kernel void own_index(global int* values) { values[get_global_id(0)] = get_global_id(0); }
kernel void own_size(global int* values) { values[get_global_id(0)] = get_global_size(0); }
kernel void own_place(global int* values) {
  values[get_group_id(0) * get_local_size(0) + get_local_id(0)] = 1;
}
kernel void total(global const int* values, global double* sum) {
  CERIA_SUM(double, sum, values[get_global_id(0)]);
}
kernel void count(global int* sum) { CERIA_SUM(int, sum, 1); }
kernel void is_below(global const double* sum, double limit, global char* flag) {
  *flag = *sum < limit;
}
kernel void walk(global int* next) {
  int at = 0;
  while (next[at] != at) {
    at = next[at];
  }
  next[2] = at;
}
kernel void tangle_at_last(global int* next, global int* left) {
  if (--*left == 1) {
    next[0] = 1;
    next[next[2] + 3] = 0;
  }
}
