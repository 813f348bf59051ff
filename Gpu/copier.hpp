#pragma once

#include "TaskManager/base/persist.hpp"
#include "TaskManager/base/signal.hpp"
#include "TaskManager/exec/core_map.hpp"

#include <ceria/detail/thread.hpp>

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <mutex>
#include <vector>

namespace ceria::detail {

/// Threads that share the copying between ordinary memory and stage buffers. They are not the
/// CPU workers, whose tasks may run for long while a device starves.
class Copier {
 public:
  struct Copy {
    std::byte* to = nullptr;
    const std::byte* from = nullptr;
    std::size_t bytes = 0;
    bool bypass_cache = false;  ///< the target will not be read soon
    Signal* bell = nullptr;     ///< set at the end; it outlives the copier's threads
    std::size_t claimed = 0;    ///< guarded by the copier's lock
    std::atomic<std::size_t> left{0};
    std::atomic<std::int64_t> busy{0};  ///< nanoseconds, summed over the threads

    [[nodiscard]] bool done() const { return left.load(std::memory_order_acquire) == 0; }
  };

  /// Threads start when they are first needed.
  Copier(std::size_t threads, CoreMap& map) : most_threads_(threads), map_(map) {
    threads_.reserve(threads);
  }
  ~Copier();

  [[nodiscard]] std::size_t threads() const { return most_threads_; }

  /// A small copy is done when this returns.
  void start(Copy& copy);

 private:
  void serve();

  const std::size_t most_threads_;
  CoreMap& map_;
  std::atomic<std::size_t> queued_{0};
  std::mutex mutex_;  ///< guards all below
  std::condition_variable wake_;
  Sure<std::deque, Copy*> copies_;
  Sure<std::vector, Thread> threads_;
  std::size_t sleeping_ = 0;
  bool stopping_ = false;
};

}  // namespace ceria::detail
