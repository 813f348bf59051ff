#pragma once

#include "TaskManager/coherence/pins.hpp"
#include "TaskManager/exec/context.hpp"

#include <ceria/task_manager.hpp>

#include <atomic>
#include <memory>
#include <vector>

namespace ceria::detail {

template <class Member>
struct HistorySegment;

/// What buffer handles point to: one allocation, one `wrap_cuda`, or all of a manager's wrapped
/// memory. Tasks hold no reference: the last handle submits a node that frees it after them.
class Storage {
 public:
  /// The program's own device memory, for which `span()` is a stand-in on the host.
  struct Foreign {
    Span device_span;
    std::shared_ptr<Replica> replica;
    // Guarded by the order's lock.
    void* stream = nullptr;
    bool taken = false;
    std::vector<Task> earlier{};  ///< hand-backs of the same memory, for its first use to follow
    Task hand_back{};             ///< its own latest
  };

  /// The storage of wrapped memory, which is a part of the manager.
  explicit Storage(Context& owner) : context(owner) {}
  Storage(Context& owner, std::shared_ptr<std::byte> memory, std::size_t bytes, Usage usage);

  /// Another handle, which for wrapped memory holds no bytes. One must exist.
  std::shared_ptr<Storage> handle();

  [[nodiscard]] Span span() const { return span_; }
  /// Null for wrapped memory.
  [[nodiscard]] const std::shared_ptr<std::byte>& memory() const { return memory_; }
  [[nodiscard]] bool wrapped() const { return span_.begin == 0; }

  /// Whether the host memory is still all zeros, so that a device need not upload it.
  [[nodiscard]] bool pristine() const { return pristine_.load(std::memory_order_relaxed); }
  void mark_written() {
    if (pristine()) {
      pristine_.store(false, std::memory_order_relaxed);
    }
  }

  Context& context;
  std::unique_ptr<Foreign> foreign;
  bool is_late_copy = false;  ///< holds the old value of a late argument that its task writes
  HistorySegment<Node>* segment = nullptr;  ///< of all of it, if known; guarded by the order's lock

 private:
  Span span_;
  std::atomic<bool> pristine_{false};
  std::shared_ptr<Context> keep_context_;
  std::shared_ptr<std::byte> memory_;

 public:
  Pins pins;                       ///< after `memory_`, so that they end first
  std::weak_ptr<Storage> handles;  ///< set by whoever makes the first
};

}  // namespace ceria::detail
