template <class T>
__global__ void size(int* r) {
  *r = sizeof(T);
}
