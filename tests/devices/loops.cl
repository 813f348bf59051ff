kernel void add(global int* values, int amount) { values[get_global_id(0)] += amount; }

kernel void combine(global const int* left, global const int* right, global int* result) {
  const size_t i = get_global_id(0);
  result[i] = left[i] + right[i];
}

// Each cell becomes the sum, modulo a prime, of the cells within `reach` of it.
kernel void blur(global const int* from, global int* to, int reach, int size, int front, int back) {
  const int i = get_global_id(0);
  int sum = 0;
  for (int j = max(i - reach, -front); j <= min(i + reach, size - 1 + back); ++j) {
    sum += from[front + j];
  }
  to[i] = sum % 10007;
}

kernel void tally(global const int* values, int offset, global int* sum, global int* least) {
  const int i = get_global_id(0);
  atomic_add(sum, values[i] % 7);
  atomic_min(least, values[i] - offset - i);
}

kernel void number_rows(global int* cells, int offset) {
  cells[get_global_id(1) * get_global_size(0) + get_global_id(0)] = offset + get_global_id(1);
}
