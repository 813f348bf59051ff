#include <cstdint>

#define T float
#define DECLARE(name) extern "C" __global__ void name(T* values)

typedef unsigned short Small;
enum class Colour : std::uint8_t { red };
struct Opaque;

namespace {
struct Particle {
  float3 position;
  double mass;
};
__global__ void hidden(Particle* particles, Particle first) {}
}  // namespace

__global__ void scalars(bool a, char b, std::int8_t c, Small d, int e, std::uint64_t f, long g,
                        T h /* a ) comment, */, const double i, Colour j = Colour::red) {}

__global__ void pointers(const float4* __restrict__ from, volatile uchar2* to, void* any,
                         const Opaque* opaque, float3 point) {}

static __global__ void nothing() {}

DECLARE(from_macro) {}

namespace library {
extern "C" __global__ void __launch_bounds__(64, 2) plain(unsigned int* counts, unsigned int) {}
}  // namespace library

__global__ void twin(int* values) {}
__global__ void twin(float* values, int count) {}

template <class Element>
__global__ void instantiated(Element* elements) {}
template __global__ void instantiated<short>(short*);

#if 0
__global__ void absent(int* values) {}
#endif
