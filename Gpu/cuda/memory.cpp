#include "Gpu/cuda/memory.hpp"

#include <ceria/error.hpp>

#include <sys/mman.h>

#include <string>

namespace ceria::detail::cuda {
namespace {

using HostAllocation = OwnedResource<PinnedMemory, void*>;

struct Stage final : PinnedMemory {
  static constexpr std::size_t huge_page = std::size_t{2} << 20U;

  explicit Stage(std::size_t bytes)
      : length(bytes + huge_page),
        pages(mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
    // After a fork, a write might move a page from under the device.
    if (madvise(pages, length, MADV_DONTFORK) == 0) {
      madvise(pages, length, MADV_HUGEPAGE);
      data = static_cast<std::byte*>(pages) + -reinterpret_cast<std::uintptr_t>(pages) % huge_page;
    }
  }
  ~Stage() override {
    registration.reset();
    munmap(pages, length);
  }

  std::size_t length;
  void* pages;
  std::unique_ptr<PinnedMemory> registration;
};

/// What the driver knows of an address. Ordinary host memory has type 0.
struct Origin {
  unsigned type = 0;
  int device = -1;
  std::size_t bytes_left = 0;  ///< up to the end of the allocation
};

Origin origin_of(const Driver& driver, const void* pointer) {
  Origin origin;
  Address start = 0;
  std::size_t size = 0;
  std::array attributes{pointer_memory_type, pointer_device, pointer_range_start,
                        pointer_range_size};
  std::array<void*, 4> values{&origin.type, &origin.device, &start, &size};
  const auto address = reinterpret_cast<Address>(pointer);
  if (driver.pointer_attributes(attributes.size(), attributes.data(), values.data(), address) !=
      success) {
    return {};
  }
  if (address >= start && address - start < size) {
    origin.bytes_left = size - (address - start);
  }
  return origin;
}

void check_allocation(Result result, std::size_t bytes, const char* kind) {
  if (result != success) {
    fail(result, ("allocating " + std::to_string(bytes) + " bytes of " + kind).c_str());
  }
}

}  // namespace

std::unique_ptr<DeviceMemory> allocate(const ContextPtr& context, std::size_t bytes) {
  const Scope scope(*context);
  auto memory = std::make_unique<Allocation>(context, context->driver.free);
  check_allocation(context->driver.allocate(&memory->handle, bytes), bytes, "device memory");
  return memory;
}

std::unique_ptr<PinnedMemory> allocate_pinned(const ContextPtr& context, std::size_t bytes) {
  const Scope scope(*context);
  auto memory = std::make_unique<HostAllocation>(context, context->driver.host_free);
  check_allocation(context->driver.host_allocate(&memory->handle, bytes, host_alloc_portable),
                   bytes, "pinned memory");
  memory->data = static_cast<std::byte*>(memory->handle);
  return memory;
}

std::unique_ptr<PinnedMemory> allocate_stage(const ContextPtr& context, std::size_t bytes) {
  auto stage = std::make_unique<Stage>(bytes);
  if (stage->data != nullptr) {
    // The driver would take the pages under its lock, where threads cannot share that work.
    for (std::size_t at = 0; at < bytes; at += Stage::huge_page) {
      stage->data[at] = {};
    }
    stage->registration = pin(context, stage->data, bytes, false);
  }
  return stage->registration ? std::move(stage) : allocate_pinned(context, bytes);
}

std::unique_ptr<PinnedMemory> pin(const ContextPtr& context, std::byte* data, std::size_t bytes,
                                  bool keeps) {
  const Scope scope(*context);
  const Driver& driver = context->driver;
  auto memory = std::make_unique<HostAllocation>(context, driver.host_unregister);
  memory->data = data;
  const Origin origin = origin_of(driver, data);
  if (origin.type != 0) {
    return keeps && origin.type == memory_host && origin.bytes_left >= bytes ? std::move(memory)
                                                                             : nullptr;
  }
  if (driver.host_register(data, bytes, host_register_portable) != success) {
    return nullptr;
  }
  memory->handle = data;
  return memory;
}

std::unique_ptr<DeviceMemory> adopt(const ContextPtr& context, int ordinal, const void* pointer,
                                    std::size_t bytes) {
  const Scope scope(*context);
  const Origin origin = origin_of(context->driver, pointer);
  if (origin.type != memory_device || origin.device != ordinal) {
    return nullptr;
  }
  if (origin.bytes_left != 0 && bytes > origin.bytes_left) {
    throw Error(ErrorCode::invalid_argument,
                "wrap_cuda is given " + std::to_string(bytes) + " bytes, but the allocation ends " +
                    std::to_string(origin.bytes_left) + " bytes after the pointer");
  }
  auto memory = std::make_unique<Allocation>(context, nullptr);
  memory->handle = reinterpret_cast<Address>(pointer);
  return memory;
}

}  // namespace ceria::detail::cuda
