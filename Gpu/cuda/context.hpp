#pragma once

#include "Gpu/cuda/driver.hpp"
#include "Gpu/device.hpp"

#include <memory>

namespace ceria::detail::cuda {

/// A hold on a device's primary context, which the host program's own CUDA code shares.
/// Everything made in the context keeps a hold.
class Context {
 public:
  Context(const Driver& entry_points, int device);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  const Driver& driver;

 private:
  friend class Scope;
  int device_;
  CUctx_st* handle_ = nullptr;
};

using ContextPtr = std::shared_ptr<const Context>;

/// Makes a context current, and at its end restores the one that the thread had.
class Scope {
 public:
  /// The thread that drives a device's queues is Ceria's own. It keeps its first context, so that
  /// a launch switches nothing.
  enum class Thread : bool { any, queues };

  explicit Scope(const Context& context, Thread thread = Thread::any) noexcept {
    CUctx_st* current = nullptr;
    context.driver.context_get(&current);
    if (current == context.handle_) [[likely]] {
      return;
    }
    if (current == nullptr && thread == Thread::queues) {
      context.driver.context_set(context.handle_);
    } else if (context.driver.context_push(context.handle_) == success) {
      pushed_ = &context.driver;
    }
  }
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope() {
    if (pushed_ != nullptr) {
      CUctx_st* popped = nullptr;
      pushed_->context_pop(&popped);
    }
  }

 private:
  const Driver* pushed_ = nullptr;
};

/// A driver's handle and the call that destroys it. Without that call, it only refers.
template <class Handle>
class Owned {
 public:
  Owned(ContextPtr context, Result (*destroy)(Handle))
      : context_(std::move(context)), destroy_(destroy) {}
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() {
    if (handle != Handle{} && destroy_ != nullptr) {
      const Scope scope(*context_);
      destroy_(handle);
    }
  }

  Handle handle{};

 private:
  ContextPtr context_;
  Result (*destroy_)(Handle);
};

/// One of the device interface's resources, made of one handle.
template <class Base, class Handle>
struct OwnedResource final : Base, Owned<Handle> {
  using Owned<Handle>::Owned;
};

}  // namespace ceria::detail::cuda
