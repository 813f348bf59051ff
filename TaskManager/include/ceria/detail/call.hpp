#pragma once

#include <ceria/device_info.hpp>
#include <ceria/range.hpp>

#include <cstddef>
#include <cstdint>

namespace ceria::detail {

/// Where one argument is for one call: a buffer's elements, or a value's bytes.
struct Slot {
  void* data = nullptr;
  std::size_t count = 0;
};

/// One call of a function on the host.
struct Call {
  Block block;
  const Slot* slots = nullptr;  ///< null: a closure uses the arguments it was made with
  /// The `CudaContext` or `OpenClContext` of a native call. A kernel's CPU implementation gets the
  /// closure that was submitted beside the kernel, if there is one.
  void* context = nullptr;
};

/// Calls `function`, a closure or a kernel's implementation.
using Invoke = void (*)(void* function, const Call& call);

/// What a host function drives: the CPU itself, or a device through its native API.
enum class Side : std::uint8_t { cpu, opencl, cuda };

/// What `cuda_call` and `opencl_call` return. `Convention` names the context and the form that
/// buffers arrive in.
template <class Convention, class Function>
struct NativeCall {
  Function function;
};

}  // namespace ceria::detail
