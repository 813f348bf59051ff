#pragma once

#include <ceria/error.hpp>

#include <dlfcn.h>

#include <array>
#include <cstddef>

// The driver's opaque handles, under the tags that cuda.h gives them.
// NOLINTBEGIN(readability-identifier-naming)
struct CUarray_st;
struct CUctx_st;
struct CUevent_st;
struct CUfunc_st;
struct CUgraph_st;
struct CUgraphExec_st;
struct CUgraphNode_st;
struct CUkern_st;
struct CUlinkState_st;
struct CUmod_st;
struct CUstream_st;
// NOLINTEND(readability-identifier-naming)

/// The part of CUDA's driver API that Ceria uses, declared here so that it builds without the
/// toolkit. tests/cuda/abi_test.cpp compares all of it with cuda.h.
namespace ceria::detail::cuda {

using Result = int;
using Address = unsigned long long;

struct Uuid {
  std::array<unsigned char, 16> bytes;
};

struct GraphUpdateInfo {
  int result;
  void* node;
  void* from_node;
};

// X(our name, the name in cuda.h, value)
#define CERIA_CUDA_CONSTANTS(X)                                                      \
  X(success, CUDA_SUCCESS, 0)                                                        \
  X(error_invalid_value, CUDA_ERROR_INVALID_VALUE, 1)                                \
  X(error_out_of_memory, CUDA_ERROR_OUT_OF_MEMORY, 2)                                \
  X(error_deinitialized, CUDA_ERROR_DEINITIALIZED, 4)                                \
  X(error_invalid_image, CUDA_ERROR_INVALID_IMAGE, 200)                              \
  X(error_other_card, CUDA_ERROR_NO_BINARY_FOR_GPU, 209)                             \
  X(error_invalid_ptx, CUDA_ERROR_INVALID_PTX, 218)                                  \
  X(error_ecc, CUDA_ERROR_ECC_UNCORRECTABLE, 214)                                    \
  X(error_nvlink, CUDA_ERROR_NVLINK_UNCORRECTABLE, 220)                              \
  X(error_not_ready, CUDA_ERROR_NOT_READY, 600)                                      \
  X(error_illegal_address, CUDA_ERROR_ILLEGAL_ADDRESS, 700)                          \
  X(error_timeout, CUDA_ERROR_LAUNCH_TIMEOUT, 702)                                   \
  X(error_context_destroyed, CUDA_ERROR_CONTEXT_IS_DESTROYED, 709)                   \
  X(error_assert, CUDA_ERROR_ASSERT, 710)                                            \
  X(error_stack, CUDA_ERROR_HARDWARE_STACK_ERROR, 714)                               \
  X(error_illegal_instruction, CUDA_ERROR_ILLEGAL_INSTRUCTION, 715)                  \
  X(error_misaligned, CUDA_ERROR_MISALIGNED_ADDRESS, 716)                            \
  X(error_address_space, CUDA_ERROR_INVALID_ADDRESS_SPACE, 717)                      \
  X(error_invalid_pc, CUDA_ERROR_INVALID_PC, 718)                                    \
  X(error_launch_failed, CUDA_ERROR_LAUNCH_FAILED, 719)                              \
  X(error_client_ended, CUDA_ERROR_MPS_CLIENT_TERMINATED, 810)                       \
  X(error_external_device, CUDA_ERROR_EXTERNAL_DEVICE, 911)                          \
  X(error_capture_implicit, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, 906)                 \
  X(device_max_threads, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1)                \
  X(device_max_block_x, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, 2)                      \
  X(device_max_block_y, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, 3)                      \
  X(device_max_block_z, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, 4)                      \
  X(device_constant_memory, CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY, 9)            \
  X(device_multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)            \
  X(device_major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)                  \
  X(device_minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)                  \
  X(device_shared_memory, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97) \
  X(function_max_threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 0)                \
  X(function_static_shared, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, 1)                  \
  X(function_dynamic_shared, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8)     \
  X(input_ptx, CU_JIT_INPUT_PTX, 1)                                                  \
  X(jit_errors, CU_JIT_ERROR_LOG_BUFFER, 5)                                          \
  X(jit_errors_size, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 6)                          \
  X(pointer_memory_type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 2)                        \
  X(pointer_device, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 9)                          \
  X(pointer_range_start, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, 11)                  \
  X(pointer_range_size, CU_POINTER_ATTRIBUTE_RANGE_SIZE, 12)                         \
  X(memory_host, CU_MEMORYTYPE_HOST, 1)                                              \
  X(memory_device, CU_MEMORYTYPE_DEVICE, 2)                                          \
  X(host_alloc_portable, CU_MEMHOSTALLOC_PORTABLE, 1)                                \
  X(host_register_portable, CU_MEMHOSTREGISTER_PORTABLE, 1)                          \
  X(stream_blocking, CU_STREAM_DEFAULT, 0)                                           \
  X(stream_non_blocking, CU_STREAM_NON_BLOCKING, 1)                                  \
  X(event_timed, CU_EVENT_DEFAULT, 0)                                                \
  X(event_untimed, CU_EVENT_DISABLE_TIMING, 2)                                       \
  X(capture_none, CU_STREAM_CAPTURE_STATUS_NONE, 0)                                  \
  X(capture_relaxed, CU_STREAM_CAPTURE_MODE_RELAXED, 2)

// These came with CUDA 12.8.
#define CERIA_CUDA_NEWER_CONSTANTS(X)           \
  X(error_contained, CUDA_ERROR_CONTAINED, 226) \
  X(error_tensor_memory, CUDA_ERROR_TENSOR_MEMORY_LEAK, 721)

// X(our name, the name in cuda.h, the suffix of its symbol, parameters)
#define CERIA_CUDA_FUNCTIONS(X)                                                                  \
  X(init, cuInit, "", (unsigned))                                                                \
  X(version, cuDriverGetVersion, "", (int*))                                                     \
  X(error_name, cuGetErrorName, "", (Result, const char**))                                      \
  X(error_text, cuGetErrorString, "", (Result, const char**))                                    \
  X(device_count, cuDeviceGetCount, "", (int*))                                                  \
  X(device_get, cuDeviceGet, "", (int*, int))                                                    \
  X(device_name, cuDeviceGetName, "", (char*, int, int))                                         \
  X(device_uuid, cuDeviceGetUuid, "_v2", (Uuid*, int))                                           \
  X(device_total_memory, cuDeviceTotalMem, "_v2", (std::size_t*, int))                           \
  X(device_attribute, cuDeviceGetAttribute, "", (int*, int, int))                                \
  X(context_retain, cuDevicePrimaryCtxRetain, "", (CUctx_st**, int))                             \
  X(context_release, cuDevicePrimaryCtxRelease, "_v2", (int))                                    \
  X(context_get, cuCtxGetCurrent, "", (CUctx_st**))                                              \
  X(context_set, cuCtxSetCurrent, "", (CUctx_st*))                                               \
  X(context_push, cuCtxPushCurrent, "_v2", (CUctx_st*))                                          \
  X(context_pop, cuCtxPopCurrent, "_v2", (CUctx_st**))                                           \
  X(memory_info, cuMemGetInfo, "_v2", (std::size_t*, std::size_t*))                              \
  X(allocate, cuMemAlloc, "_v2", (Address*, std::size_t))                                        \
  X(free, cuMemFree, "_v2", (Address))                                                           \
  X(host_allocate, cuMemHostAlloc, "", (void**, std::size_t, unsigned))                          \
  X(host_free, cuMemFreeHost, "", (void*))                                                       \
  X(host_register, cuMemHostRegister, "_v2", (void*, std::size_t, unsigned))                     \
  X(host_unregister, cuMemHostUnregister, "", (void*))                                           \
  X(pointer_attributes, cuPointerGetAttributes, "", (unsigned, int*, void**, Address))           \
  X(upload, cuMemcpyHtoDAsync, "_v2", (Address, const void*, std::size_t, CUstream_st*))         \
  X(download, cuMemcpyDtoHAsync, "_v2", (void*, Address, std::size_t, CUstream_st*))             \
  X(copy, cuMemcpyDtoDAsync, "_v2", (Address, Address, std::size_t, CUstream_st*))               \
  X(fill8, cuMemsetD8Async, "", (Address, unsigned char, std::size_t, CUstream_st*))             \
  X(fill16, cuMemsetD16Async, "", (Address, unsigned short, std::size_t, CUstream_st*))          \
  X(fill32, cuMemsetD32Async, "", (Address, unsigned, std::size_t, CUstream_st*))                \
  X(stream_create, cuStreamCreate, "", (CUstream_st**, unsigned))                                \
  X(stream_destroy, cuStreamDestroy, "_v2", (CUstream_st*))                                      \
  X(stream_synchronize, cuStreamSynchronize, "", (CUstream_st*))                                 \
  X(stream_wait, cuStreamWaitEvent, "", (CUstream_st*, CUevent_st*, unsigned))                   \
  X(event_create, cuEventCreate, "", (CUevent_st**, unsigned))                                   \
  X(event_destroy, cuEventDestroy, "_v2", (CUevent_st*))                                         \
  X(event_record, cuEventRecord, "", (CUevent_st*, CUstream_st*))                                \
  X(event_query, cuEventQuery, "", (CUevent_st*))                                                \
  X(event_elapsed, cuEventElapsedTime, "", (float*, CUevent_st*, CUevent_st*))                   \
  X(link_create, cuLinkCreate, "_v2", (unsigned, int*, void**, CUlinkState_st**))                \
  X(link_add, cuLinkAddData, "_v2",                                                              \
    (CUlinkState_st*, int, void*, std::size_t, const char*, unsigned, int*, void**))             \
  X(link_complete, cuLinkComplete, "", (CUlinkState_st*, void**, std::size_t*))                  \
  X(link_destroy, cuLinkDestroy, "", (CUlinkState_st*))                                          \
  X(module_load, cuModuleLoadData, "", (CUmod_st**, const void*))                                \
  X(module_unload, cuModuleUnload, "", (CUmod_st*))                                              \
  X(module_function, cuModuleGetFunction, "", (CUfunc_st**, CUmod_st*, const char*))             \
  X(module_variable, cuModuleGetGlobal, "_v2", (Address*, std::size_t*, CUmod_st*, const char*)) \
  X(function_get, cuFuncGetAttribute, "", (int*, int, CUfunc_st*))                               \
  X(function_set, cuFuncSetAttribute, "", (CUfunc_st*, int, int))                                \
  X(launch, cuLaunchKernel, "",                                                                  \
    (CUfunc_st*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,           \
     CUstream_st*, void**, void**))                                                              \
  X(capture_status, cuStreamIsCapturing, "", (CUstream_st*, int*))                               \
  X(exchange_capture_mode, cuThreadExchangeStreamCaptureMode, "", (int*))                        \
  X(graph_create, cuGraphCreate, "", (CUgraph_st**, unsigned))                                   \
  X(graph_add_kernel, cuGraphAddKernelNode, "_v2",                                               \
    (CUgraphNode_st**, CUgraph_st*, CUgraphNode_st* const*, std::size_t, const KernelNode*))     \
  X(graph_add_copy, cuGraphAddMemcpyNode, "",                                                    \
    (CUgraphNode_st**, CUgraph_st*, CUgraphNode_st* const*, std::size_t, const CopyNode*,        \
     CUctx_st*))                                                                                 \
  X(graph_add_fill, cuGraphAddMemsetNode, "",                                                    \
    (CUgraphNode_st**, CUgraph_st*, CUgraphNode_st* const*, std::size_t, const FillNode*,        \
     CUctx_st*))                                                                                 \
  X(graph_destroy, cuGraphDestroy, "", (CUgraph_st*))                                            \
  X(exec_create, cuGraphInstantiateWithFlags, "",                                                \
    (CUgraphExec_st**, CUgraph_st*, unsigned long long))                                         \
  X(exec_update, cuGraphExecUpdate, "_v2", (CUgraphExec_st*, CUgraph_st*, GraphUpdateInfo*))     \
  X(exec_set_kernel, cuGraphExecKernelNodeSetParams, "_v2",                                      \
    (CUgraphExec_st*, CUgraphNode_st*, const KernelNode*))                                       \
  X(exec_launch, cuGraphLaunch, "", (CUgraphExec_st*, CUstream_st*))                             \
  X(exec_destroy, cuGraphExecDestroy, "", (CUgraphExec_st*))

// These came with CUDA 12.3.
#define CERIA_CUDA_EDGE_FUNCTIONS(X)          \
  X(add_edges, cuGraphAddDependencies, "_v2", \
    (CUgraph_st*, CUgraphNode_st* const*, CUgraphNode_st* const*, const EarlyEdge*, std::size_t))

// And these with 12.4.
#define CERIA_CUDA_LISTING_FUNCTIONS(X)                                            \
  X(count, cuModuleGetFunctionCount, "", (unsigned*, CUmod_st*))                   \
  X(functions, cuModuleEnumerateFunctions, "", (CUfunc_st**, unsigned, CUmod_st*)) \
  X(name, cuFuncGetName, "", (const char**, CUfunc_st*))                           \
  X(parameter, cuFuncGetParamInfo, "", (CUfunc_st*, std::size_t, std::size_t*, std::size_t*))

#define CERIA_CUDA_CONSTANT(name, original, value) inline constexpr int name = value;
CERIA_CUDA_CONSTANTS(CERIA_CUDA_CONSTANT)
CERIA_CUDA_NEWER_CONSTANTS(CERIA_CUDA_CONSTANT)

/// `CUDA_KERNEL_NODE_PARAMS`
struct KernelNode {
  CUfunc_st* function = nullptr;
  std::array<unsigned, 3> blocks{};
  std::array<unsigned, 3> threads{};
  unsigned shared_bytes = 0;
  void** parameters = nullptr;
  void** extra = nullptr;
  CUkern_st* kernel = nullptr;
  CUctx_st* context = nullptr;

  friend bool operator==(const KernelNode&, const KernelNode&) = default;
};

/// `CUgraphEdgeData`, for a programmatic dependency between two kernels.
struct EarlyEdge {
  unsigned char from_port = 1;
  unsigned char to_port = 0;
  unsigned char type = 1;
  std::array<unsigned char, 5> reserved{};
};

/// `CUDA_MEMSET_NODE_PARAMS`, by default for one row.
struct FillNode {
  Address address = 0;
  std::size_t pitch = 0;
  unsigned value = 0;
  unsigned element_size = 1;
  std::size_t count = 0;
  std::size_t rows = 1;
};

/// `CUDA_MEMCPY3D`, by default for one row of device memory.
struct CopyNode {
  struct End {
    std::array<std::size_t, 4> origin{};
    int memory_type = memory_device;
    const void* host = nullptr;
    Address address = 0;
    CUarray_st* array = nullptr;
    void* reserved = nullptr;
    std::size_t pitch = 0;
    std::size_t rows = 0;
  };

  End from;
  End to;
  std::size_t bytes = 0;
  std::size_t rows = 1;
  std::size_t layers = 1;
};

template <class Function>
bool find_symbol(void* library, const char* symbol, Function*& entry) {
  entry = reinterpret_cast<Function*>(dlsym(library, symbol));
  return entry != nullptr;
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parts of declarators
#define CERIA_CUDA_MEMBER(name, original, suffix, parameters) Result(*name) parameters = nullptr;
#define CERIA_CUDA_FIND(name, original, suffix, parameters) \
  complete &= find_symbol(library, #original suffix, name);
/// A member for each function of a list, and `find_all`, which says whether a library has them.
#define CERIA_CUDA_ENTRY_POINTS(LIST) \
  LIST(CERIA_CUDA_MEMBER)             \
  bool find_all(void* library) {      \
    bool complete = true;             \
    LIST(CERIA_CUDA_FIND)             \
    return complete;                  \
  }
// NOLINTEND(bugprone-macro-parentheses)

struct Driver {
  CERIA_CUDA_ENTRY_POINTS(CERIA_CUDA_FUNCTIONS)

  /// Null in an older driver.
  struct Edges {
    CERIA_CUDA_ENTRY_POINTS(CERIA_CUDA_EDGE_FUNCTIONS)
  } edges;
  struct Listing {
    CERIA_CUDA_ENTRY_POINTS(CERIA_CUDA_LISTING_FUNCTIONS)
  } listing;
};

/// The driver's entry points, or null without a driver for CUDA 12 or later. It stays loaded.
const Driver* find_driver();

/// What kind of error a failed call is.
ErrorCode code_of(Result result);

/// Throws the `Error` that a failed call stands for. `action` reads like "allocating memory".
[[noreturn]] void fail(Result result, const char* action);

/// The same for a failure after which nothing is known of the device: it throws `device_lost`.
[[noreturn]] void lose(Result result, const char* action);

inline void check(Result result, const char* action) {
  if (result != success) [[unlikely]] {
    fail(result, action);
  }
}

}  // namespace ceria::detail::cuda
