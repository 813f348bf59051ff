kernel void twice(global float* v) { v[get_global_id(0)] *= 2; }
