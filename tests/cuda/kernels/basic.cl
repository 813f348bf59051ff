kernel void add(global int* values, int amount, uint count) {
  if (get_global_id(0) < count) {
    values[get_global_id(0)] += amount;
  }
}
