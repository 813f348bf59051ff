#include "TaskManager/data/host_allocator.hpp"

#include "TaskManager/base/scratch.hpp"
#include "TaskManager/base/text.hpp"
#include "TaskManager/data/hand_back.hpp"

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>

namespace ceria::detail {
namespace {
constexpr std::size_t page = 4096;
}

std::shared_ptr<std::byte> allocate_zeroed(std::size_t bytes, std::size_t alignment) {
  if (bytes >= 256 * tuning::kib && alignment <= page) {
    void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory != MAP_FAILED) {  // NOLINT(performance-no-int-to-ptr)
      madvise(memory, bytes, MADV_HUGEPAGE);
      return {static_cast<std::byte*>(memory), [bytes](std::byte* data) { munmap(data, bytes); }};
    }
  } else {
    // Whole cache lines, so that tasks on different buffers never share one.
    alignment = std::max(alignment, 2 * cache_line);
    const std::size_t rounded = round_up(std::max<std::size_t>(bytes, 1), alignment);
    if (void* memory = std::aligned_alloc(alignment, rounded)) {
      std::memset(memory, 0, bytes);
      return {static_cast<std::byte*>(memory), [](std::byte* data) { std::free(data); }};
    }
  }
  throw Error(ErrorCode::out_of_memory, text("the host cannot allocate ", size_text(bytes)));
}

/// The device whose API a buffer will most likely cross by. Under "auto" none is opened for this.
Accelerator* HostAllocator::pinning_device() {
  Accelerator* best = nullptr;
  const auto rank = [](const Accelerator& device) {
    return std::pair(device.is_open(), device.info().api == Api::cuda);
  };
  for (const auto& device : data_.processors.accelerators) {
    const bool wanted = device->is_open() || data_.context.settings.devices != "auto";
    if (wanted && device->info().type != DeviceType::cpu && !device->lost &&
        (best == nullptr || rank(*device) > rank(*best))) {
      best = device.get();
    }
  }
  return best;
}

std::shared_ptr<std::byte> HostAllocator::allocate_pinned(Accelerator& device, std::size_t bytes) {
  std::shared_ptr<std::byte> memory;
  std::size_t size = bytes;
  {
    const Guard lock(mutex_);
    const auto fit = pool_.lower_bound(bytes);
    if (fit != pool_.end() && fit->first <= bytes + bytes / 4 && fit->second.device == &device) {
      size = fit->first;
      memory = std::move(fit->second.memory);
      pooled_bytes_ -= size;
      pool_.erase(fit);
    }
  }
  memory = memory ? memory : device.allocate_pinned(bytes);
  if (!memory) {
    return nullptr;
  }
  std::memset(memory.get(), 0, bytes);
  return {memory.get(), [this, &device, size, memory](std::byte* /*data*/) mutable {
            const Guard lock(mutex_);
            if (!closed_ && !device.lost && pooled_bytes_ + size <= tuning::pinned_pool) {
              pooled_bytes_ += size;
              auto* pool = &pool_;
              persist([&] { pool->emplace(size, Pinned{&device, memory}); });
              memory.reset();
            }
          }};
}

Memory HostAllocator::allocate(std::size_t bytes, std::size_t alignment, Usage usage) {
  const bool pays = usage == Usage::shared && bytes >= tuning::smallest_pinned_buffer;
  Accelerator* device = pays && alignment <= 128 ? pinning_device() : nullptr;
  std::shared_ptr<std::byte> pinned = device != nullptr ? allocate_pinned(*device, bytes) : nullptr;
  auto storage = std::make_unique<Storage>(
      data_.context, pinned ? pinned : allocate_zeroed(bytes, alignment), bytes, usage);
  if (pinned) {
    storage->pins.find(storage->span())->add_pin(*device, nullptr);
  }
  void* data = storage->span().data();
  return {share(data_, std::move(storage)), data};
}

void HostAllocator::close() {
  const Guard lock(mutex_);
  closed_ = true;
  pool_.clear();
}

}  // namespace ceria::detail
