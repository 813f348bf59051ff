// Nothing in this file can tell how its range is cut into groups.

typedef float Real;
typedef struct {
  int offset;
  Real scale;
  long unused;
} Affine;

kernel void add(global uint* values, uint amount) { values[get_global_id(0)] += amount; }

kernel void affine(global const int* from, global Real* to, Affine map) {
  to[get_global_id(0)] = (from[get_global_id(0)] + map.offset) * map.scale;
}

kernel void number(global uint* cells, uint width, uint height, uint depth) {
  const size_t i = (get_global_id(2) * height + get_global_id(1)) * width + get_global_id(0);
  cells[i] += i + 1;
}

// The `min` keeps the address of an idle vector lane within the buffer: some CPUs are very slow to
// skip a store to an unmapped page.
kernel void note_last(global ulong* last, ulong first, ulong count) {
  if (get_global_id(0) >= first && get_global_id(0) <= count) {
    last[min((ulong)get_global_id(0) - first, count - first)] = get_global_id(0);
  }
}
