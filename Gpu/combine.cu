// Combines a task's copy of a reduction into the buffer. Gpu/combiner.hpp describes the arguments.

template <class T, class Wrapping>
__device__ void combine_as(void* totals, const void* parts, unsigned i, unsigned reduction) {
  T& total = static_cast<T*>(totals)[i];
  const T part = static_cast<const T*>(parts)[i];
  if (reduction == 0) {
    total = T(Wrapping(total) + Wrapping(part));
  } else if ((reduction == 1 ? part < total : total < part) || part != part) {
    total = part;
  }
}

extern "C" __global__ void combine(unsigned char* totals, const unsigned char* parts, unsigned skip,
                                   unsigned count, unsigned type, unsigned reduction) {
  using Wide = unsigned long long;
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) {
    return;
  }
  totals += skip;
  // clang-format off
  switch (type) {
    case 3: return combine_as<signed char, Wide>(totals, parts, i, reduction);
    case 4: return combine_as<unsigned char, Wide>(totals, parts, i, reduction);
    case 5: return combine_as<short, Wide>(totals, parts, i, reduction);
    case 6: return combine_as<unsigned short, Wide>(totals, parts, i, reduction);
    case 7: return combine_as<int, Wide>(totals, parts, i, reduction);
    case 8: return combine_as<unsigned, Wide>(totals, parts, i, reduction);
    case 9: return combine_as<long long, Wide>(totals, parts, i, reduction);
    case 10: return combine_as<Wide, Wide>(totals, parts, i, reduction);
    case 12: return combine_as<float, float>(totals, parts, i, reduction);
    case 13: return combine_as<double, double>(totals, parts, i, reduction);
  }
  // clang-format on
}
