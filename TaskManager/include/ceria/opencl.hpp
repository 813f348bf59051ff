#pragma once

#include <ceria/ceria.hpp>
#include <ceria/device_storage.hpp>

#include <type_traits>
#include <utility>

// What cl_command_queue, cl_context, cl_device_id and cl_mem point to.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
struct _cl_command_queue;
struct _cl_context;
struct _cl_device_id;
struct _cl_mem;
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace ceria {

/// What an `opencl_call` receives.
struct OpenClContext {
  _cl_command_queue* queue;  ///< enqueue all work here; it may differ from call to call
  _cl_context* context;
  _cl_device_id* device;
  Range range;  ///< of the task, or of this piece
  DeviceStorage& storage;
  DeviceStorage& queue_storage;  ///< for what calls on different queues must not share
};

namespace detail {

struct OpenClConvention {
  static constexpr Side side = Side::opencl;
  using Context = OpenClContext;

  struct MemoryParameter {
    static constexpr HostParameter description{{}, true};
    static _cl_mem* from(const Slot& slot) { return static_cast<_cl_mem*>(slot.data); }
  };
  template <class P>
  using Parameter =
      std::conditional_t<std::is_same_v<P, _cl_mem*>, MemoryParameter, ValueParameter<P>>;

  template <class T>
  using BufferParameter = _cl_mem*;
};

}  // namespace detail

/// A task body that calls `function(OpenClContext&, arguments...)` with buffers as `cl_mem`s
/// (null for an empty one). It only enqueues work on the context's queue, and does not call Ceria.
template <class Function>
detail::NativeCall<detail::OpenClConvention, Function> opencl_call(Function function) {
  return {std::move(function)};
}

}  // namespace ceria
