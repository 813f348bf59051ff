#pragma once

#include <ceria/ceria.hpp>
#include <ceria/device_storage.hpp>

#include <cstddef>
#include <type_traits>
#include <utility>

struct CUstream_st;  // NOLINT(readability-identifier-naming): what cudaStream_t points to

namespace ceria {

/// What a `cuda_call` receives. The device's primary context is current.
struct CudaContext {
  CUstream_st* stream;  ///< enqueue all work here; it may differ from call to call
  int device;           ///< the CUDA ordinal
  Range range;          ///< of the task, or of this piece
  DeviceStorage& storage;
  DeviceStorage& stream_storage;  ///< for what calls on different streams must not share
};

namespace detail {

struct CudaConvention {
  static constexpr Side side = Side::cuda;
  using Context = CudaContext;

  template <class P>
  struct Parameter : ValueParameter<P> {};
  template <class T>
  struct Parameter<T*> {
    static constexpr Type element() {
      if constexpr (std::is_void_v<T>) {
        return {};
      } else {
        return type_of<std::remove_const_t<T>>;
      }
    }
    static constexpr HostParameter description{element(), true, std::is_const_v<T>};
    static T* from(const Slot& slot) { return static_cast<T*>(slot.data); }
  };

  template <class T>
  using BufferParameter = T*;
};

CERIA_API Memory wrap_cuda_bytes(Core& core, const void* pointer, std::size_t count,
                                 const Type& element, void* stream);

}  // namespace detail

/// A task body that calls `function(CudaContext&, arguments...)` with buffers as device pointers.
/// It only enqueues work on the context's stream, and does not call Ceria.
template <class Function>
detail::NativeCall<detail::CudaConvention, Function> cuda_call(Function function) {
  return {std::move(function)};
}

/// Takes the program's own device memory. Tasks on it start after the work now in `stream`;
/// it is never evicted, and it is handed back on the device.
template <class T>
requires std::is_trivially_copyable_v<T> Buffer<T> wrap_cuda(TaskManager& manager, T* pointer,
                                                             Size count,
                                                             CUstream_st* stream = nullptr) {
  return detail::BufferAccess::make<T>(
      detail::wrap_cuda_bytes(manager.core(), pointer, count,
                              detail::type_of<std::remove_const_t<T>>, stream),
      count, detail::HandBack::when_unwinding);
}

}  // namespace ceria
