#pragma once

#include "TaskManager/data/history.hpp"
#include "TaskManager/data/replica.hpp"

#include <ceria/task_manager.hpp>

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

namespace ceria::detail {

class Core;

/// What buffer handles point to: one allocation, one `wrap_cuda`, or all of a manager's wrapped
/// memory. Tasks hold no reference: the last handle submits a node that frees it after them.
class Storage {
 public:
  /// The program's own device memory, for which `span()` is a stand-in on the host.
  struct Foreign {
    Span device_span;
    void* stream = nullptr;
    std::shared_ptr<Replica> replica;
    bool taken = false;  ///< guarded by the order's lock
  };

  /// The storage of wrapped memory, which `core` owns.
  explicit Storage(Core& core) : core_(&core) {}
  Storage(Core& core, std::shared_ptr<std::byte> memory, std::size_t bytes, Usage usage);

  /// The first handle to `storage`.
  static std::shared_ptr<Storage> share(std::unique_ptr<Storage> storage);
  /// Another handle. One must exist.
  std::shared_ptr<Storage> handle();

  [[nodiscard]] Core& core() const { return *core_; }
  [[nodiscard]] Span span() const { return span_; }
  [[nodiscard]] bool wrapped() const { return span_.begin == 0; }

  /// Whether the host memory is still all zeros, so that a device need not upload it.
  [[nodiscard]] bool pristine() const { return pristine_.load(std::memory_order_relaxed); }
  void mark_written() {
    if (pristine()) {
      pristine_.store(false, std::memory_order_relaxed);
    }
  }

  [[nodiscard]] bool pinned_for(const Accelerator& device);
  /// `pin` lives as long as the memory, and may be null if that was pinned from the start.
  void add_pin(const Accelerator& device, std::shared_ptr<void> pin);
  /// Counts staged bytes. True once, when they show that pinning in place would pay.
  bool count_staged(std::size_t bytes);

  std::unique_ptr<Foreign> foreign;
  History::Segment* segment = nullptr;  ///< of all of it, if known; guarded by the order's lock

 private:
  Core* core_;
  Span span_;
  std::atomic<bool> pristine_{false};
  Usage usage_ = Usage::scratch;
  std::shared_ptr<Core> keep_core_;
  std::shared_ptr<std::byte> memory_;
  std::weak_ptr<Storage> handles_;
  std::atomic<std::size_t> staged_{0};
  std::mutex mutex_;  ///< guards `pins_`
  std::vector<std::pair<const Accelerator*, std::shared_ptr<void>>> pins_;
};

}  // namespace ceria::detail
