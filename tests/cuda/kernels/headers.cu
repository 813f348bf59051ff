#include <algorithm>
#include <cassert>
#include <cfloat>
#include <climits>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>

#ifdef WITH_TOOLKIT
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <limits>
#include <type_traits>

static_assert(std::is_same_v<std::int64_t, cuda::std::int64_t>);
static_assert(std::numeric_limits<float>::max() == FLT_MAX);
static_assert(std::numeric_limits<double>::min() == DBL_MIN);

__global__ void halves(const half* from, half2* to) { *to = __half2half2(*from); }
#endif

struct Pair {
  std::uint8_t first;
  std::int64_t second;
};
static_assert(offsetof(Pair, second) == 8 && sizeof(std::uintptr_t) == sizeof(void*));
static_assert(std::min(1, 2) == 1 && std::max(1, 2) == 2 && std::clamp(5, 1, 3) == 3);
static_assert(sizeof(uint) == 4 && INFINITY > FLT_MAX);
static_assert(INT_MAX == INT32_MAX && ULLONG_MAX == UINT64_MAX);

inline float unmarked(float x) { return std::sqrt(x) + static_cast<float>(M_PI); }

__global__ void standard(float* values, std::size_t count) {
  assert(count > 0);
  values[0] = std::isnan(values[0]) ? INFINITY : unmarked(values[0]) + FLT_EPSILON;
  values[1] = values[1] > HUGE_VAL / 2 ? NAN : 0;
  std::printf("%f", values[0]);
}
