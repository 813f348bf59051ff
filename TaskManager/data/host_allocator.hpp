#pragma once

#include "TaskManager/data/data.hpp"

#include <ceria/buffer.hpp>
#include <ceria/task_manager.hpp>

#include <cstddef>
#include <map>
#include <memory>

namespace ceria::detail {

/// Zeroed, ordinary memory; large blocks take their pages on first touch.
std::shared_ptr<std::byte> allocate_zeroed(std::size_t bytes, std::size_t alignment);

/// The host memory of allocated buffers.
class HostAllocator {
 public:
  explicit HostAllocator(Data& data) : data_(data) {}

  Memory allocate(std::size_t bytes, std::size_t alignment, Usage usage);

  /// Frees the pool, and keeps nothing from now on.
  void close();

 private:
  struct Pinned {
    const Accelerator* device;
    std::shared_ptr<std::byte> memory;
  };

  Accelerator* pinning_device();
  std::shared_ptr<std::byte> allocate_pinned(Accelerator& device, std::size_t bytes);

  Data& data_;
  Mutex mutex_;
  std::multimap<std::size_t, Pinned> pool_ CERIA_GUARDED_BY(mutex_);
  std::size_t pooled_bytes_ CERIA_GUARDED_BY(mutex_) = 0;
  bool closed_ CERIA_GUARDED_BY(mutex_) = false;
};

}  // namespace ceria::detail
