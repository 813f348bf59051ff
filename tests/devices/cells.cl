kernel void raise_all(global int* values, int count) { values[get_global_id(0)] += 1; }

kernel void double_into(global const int* from, global int* to, int count) {
  to[get_global_id(0)] = 2 * from[get_global_id(0)];
}

kernel void clear_inside(global int* values, int count) {
  const int i = get_global_id(0);
  if (i > 0 && i < count - 1) {
    values[i] = -1;
  }
}
