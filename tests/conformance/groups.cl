kernel void reverse_groups(global uint* values, local uint* scratch) {
  scratch[get_local_id(0)] = values[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  values[get_global_id(0)] = scratch[get_local_size(0) - 1 - get_local_id(0)];
}

kernel void note_range(global uint* sizes, uint count) {
  const size_t i = get_group_id(0) * get_local_size(0) + get_local_id(0);
  sizes[i] = get_global_size(0);
}
