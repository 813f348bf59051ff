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
template <class T>
struct Ours<const T> {
  using Type = const typename Ours<T>::Type;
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
template <>
struct Ours<CUDA_KERNEL_NODE_PARAMS> {
  using Type = KernelNode;
};
template <>
struct Ours<CUDA_MEMSET_NODE_PARAMS> {
  using Type = FillNode;
};
#if CUDA_VERSION >= 13000
template <>
struct Ours<CUgraphEdgeData> {
  using Type = EarlyEdge;
};
#endif
template <>
struct Ours<CUDA_MEMCPY3D> {
  using Type = CopyNode;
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
#if CUDA_VERSION >= 13000
  CERIA_CUDA_EDGE_FUNCTIONS(EXPECT_FUNCTION);
  CERIA_CUDA_LISTING_FUNCTIONS(EXPECT_FUNCTION);
  CERIA_CUDA_NEWER_CONSTANTS(EXPECT_CONSTANT)
  EXPECT_EQ(sizeof(EarlyEdge), sizeof(CUgraphEdgeData));
  EXPECT_EQ(EarlyEdge().from_port, CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC);
  EXPECT_EQ(EarlyEdge().type, CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC);
#endif
}

TEST(CudaAbi, ConstantsAndStructsAreTheToolkits) {
  CERIA_CUDA_CONSTANTS(EXPECT_CONSTANT)
  EXPECT_EQ(success, NVRTC_SUCCESS);
  EXPECT_EQ(sizeof(Uuid), sizeof(CUuuid));
  EXPECT_EQ(sizeof(GraphUpdateInfo), sizeof(CUgraphExecUpdateResultInfo));
}

TEST(CudaAbi, GraphNodesHaveTheToolkitsLayout) {
  EXPECT_EQ(sizeof(KernelNode), sizeof(CUDA_KERNEL_NODE_PARAMS));
  EXPECT_EQ(offsetof(KernelNode, threads), offsetof(CUDA_KERNEL_NODE_PARAMS, blockDimX));
  EXPECT_EQ(offsetof(KernelNode, shared_bytes), offsetof(CUDA_KERNEL_NODE_PARAMS, sharedMemBytes));
  EXPECT_EQ(offsetof(KernelNode, parameters), offsetof(CUDA_KERNEL_NODE_PARAMS, kernelParams));
  EXPECT_EQ(sizeof(FillNode), sizeof(CUDA_MEMSET_NODE_PARAMS));
  EXPECT_EQ(offsetof(FillNode, value), offsetof(CUDA_MEMSET_NODE_PARAMS, value));
  EXPECT_EQ(offsetof(FillNode, count), offsetof(CUDA_MEMSET_NODE_PARAMS, width));
  EXPECT_EQ(sizeof(CopyNode), sizeof(CUDA_MEMCPY3D));
  EXPECT_EQ(offsetof(CopyNode, from.memory_type), offsetof(CUDA_MEMCPY3D, srcMemoryType));
  EXPECT_EQ(offsetof(CopyNode, from.address), offsetof(CUDA_MEMCPY3D, srcDevice));
  EXPECT_EQ(offsetof(CopyNode, to.address), offsetof(CUDA_MEMCPY3D, dstDevice));
  EXPECT_EQ(offsetof(CopyNode, bytes), offsetof(CUDA_MEMCPY3D, WidthInBytes));
}

}  // namespace
}  // namespace ceria::detail::cuda
