kernel void from_plugin(global int* result) { *result = 1; }
