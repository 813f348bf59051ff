__global__ void add_one(float* values) { values[blockIdx.x * blockDim.x + threadIdx.x] += 1; }
