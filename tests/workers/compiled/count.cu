template <int number>
__global__ void count(int* r) {
  *r = number;
}
