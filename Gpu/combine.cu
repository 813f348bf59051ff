// The `combine` of chores.cl, for a machine that has NVRTC and not Ceria's compiler.

template <class T, class Wrapping>
__device__ void combine_as(void* totals, void* parts, unsigned i, unsigned reduction,
                           unsigned long long identity) {
  T& total = static_cast<T*>(totals)[i];
  const T part = static_cast<T*>(parts)[i];
  memcpy(static_cast<T*>(parts) + i, &identity, sizeof(T));
  if (reduction == 0) {
    total = T(Wrapping(total) + Wrapping(part));
  } else if ((reduction == 1 ? part < total : total < part) || part != part) {
    total = part;
  }
}

extern "C" __global__ void combine(unsigned char* totals, unsigned char* parts, unsigned skip,
                                   unsigned count, unsigned type, unsigned reduction,
                                   unsigned long long identity, const void* /*gate*/) {
  using Wide = unsigned long long;
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) {
    return;
  }
  totals += skip;
  // clang-format off
  switch (type) {
    case 3: return combine_as<signed char, Wide>(totals, parts, i, reduction, identity);
    case 4: return combine_as<unsigned char, Wide>(totals, parts, i, reduction, identity);
    case 5: return combine_as<short, Wide>(totals, parts, i, reduction, identity);
    case 6: return combine_as<unsigned short, Wide>(totals, parts, i, reduction, identity);
    case 7: return combine_as<int, Wide>(totals, parts, i, reduction, identity);
    case 8: return combine_as<unsigned, Wide>(totals, parts, i, reduction, identity);
    case 9: return combine_as<long long, Wide>(totals, parts, i, reduction, identity);
    case 10: return combine_as<Wide, Wide>(totals, parts, i, reduction, identity);
    case 12: return combine_as<float, float>(totals, parts, i, reduction, identity);
    case 13: return combine_as<double, double>(totals, parts, i, reduction, identity);
  }
  // clang-format on
}
