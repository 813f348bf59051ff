// Compares Ceria's own declarations with the toolkit's headers.

#include "Gpu/cuda/driver.hpp"
#include "Gpu/cuda/nvrtc.hpp"

#include <cuda.h>
#include <gtest/gtest.h>
#include <nvrtc.h>

#include <type_traits>

// CUDA 13 renames this call. Ceria uses the first name, which drivers for CUDA 12 also have.
#undef cuEventElapsedTime
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" CUresult cuEventElapsedTime(float*, CUevent, CUevent);

namespace ceria::detail::cuda {
namespace {

/// A type of the toolkit as Ceria declares it.
template <class T>
struct Ours {
  using Type = std::conditional_t<std::is_enum_v<T>, int, T>;
};
template <class T>
struct Ours<T*> {
  using Type = typename Ours<T>::Type*;
};
template <class R, class... P>
struct Ours<R(P...)> {
  using Type = typename Ours<R>::Type(typename Ours<P>::Type...);
};
template <>
struct Ours<CUuuid> {
  using Type = Uuid;
};
template <>
struct Ours<CUgraphExecUpdateResultInfo> {
  using Type = GraphUpdateInfo;
};

#define SPELLING(name) #name
#define EXPECT_FUNCTION(name, original, suffix, parameters)                                      \
  EXPECT_TRUE((std::is_same_v<Ours<decltype(original)>::Type, Result parameters>)) << #original; \
  EXPECT_STREQ(SPELLING_AFTER_MACROS(original), #original suffix);
#define SPELLING_AFTER_MACROS(name) SPELLING(name)
#define EXPECT_CONSTANT(name, original, value) EXPECT_EQ(name, static_cast<int>(original));

TEST(CudaAbi, FunctionsHaveTheToolkitsSymbolsAndTypes) {
  CERIA_CUDA_FUNCTIONS(EXPECT_FUNCTION);
  CERIA_NVRTC_FUNCTIONS(EXPECT_FUNCTION);
}

TEST(CudaAbi, ConstantsAndStructsAreTheToolkits) {
  CERIA_CUDA_CONSTANTS(EXPECT_CONSTANT)
  EXPECT_EQ(success, NVRTC_SUCCESS);
  EXPECT_EQ(sizeof(Uuid), sizeof(CUuuid));
  EXPECT_EQ(sizeof(GraphUpdateInfo), sizeof(CUgraphExecUpdateResultInfo));
}

}  // namespace
}  // namespace ceria::detail::cuda
