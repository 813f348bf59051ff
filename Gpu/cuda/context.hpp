#pragma once

#include "Gpu/cuda/driver.hpp"
#include "Gpu/device.hpp"

#include <memory>
#include <optional>

namespace ceria::detail::cuda {

/// While the program captures a stream in CUDA's global mode, calls such as allocating, freeing or
/// querying an event fail on every thread, and spoil that capture. Ceria's calls are no part of it,
/// so this exempts the calling thread, and at its end puts the thread's own mode back.
class RelaxedCapture {
 public:
  explicit RelaxedCapture(const Driver& driver) noexcept : driver_(driver) {
    driver.exchange_capture_mode(&mode_);
  }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture() {
    if (mode_ != capture_relaxed) {
      driver_.exchange_capture_mode(&mode_);
    }
  }

 private:
  const Driver& driver_;
  int mode_ = capture_relaxed;
};

/// A hold on a device's primary context, which the host program's own CUDA code shares.
/// Everything made in the context keeps a hold.
class Context {
 public:
  Context(const Driver& entry_points, int device);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  [[nodiscard]] CUctx_st* handle() const { return handle_; }

  const Driver& driver;

 private:
  int device_;
  CUctx_st* handle_ = nullptr;
};

using ContextPtr = std::shared_ptr<const Context>;

/// Surrounds every call into a context. Makes it current, keeps clear of the program's captures,
/// and at its end restores what the thread had.
class Scope {
 public:
  /// The thread that drives a device's queues is Ceria's own. It keeps its first context and the
  /// relaxed mode, so that a launch switches nothing.
  enum class Thread : bool { any, queues };

  explicit Scope(const Context& context, Thread thread = Thread::any) noexcept {
    const Driver& driver = context.driver;
    CUctx_st* current = nullptr;
    driver.context_get(&current);
    if (thread == Thread::queues && current == context.handle()) [[likely]] {
      return;
    }
    if (thread == Thread::queues && current == nullptr) {
      int mode = capture_relaxed;
      driver.exchange_capture_mode(&mode);
      driver.context_set(context.handle());
      return;
    }
    relaxed_.emplace(driver);
    if (current != context.handle() && driver.context_push(context.handle()) == success) {
      pushed_ = &driver;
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
  std::optional<RelaxedCapture> relaxed_;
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
