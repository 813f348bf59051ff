kernel void multiply(global const float* a, global const float* b, global float* product) {
  const size_t i = get_global_id(0);
  product[i] = a[i] * b[i];
}
