#pragma once

#include "Gpu/device.hpp"
#include "Gpu/opencl/bindings.hpp"
#include "TaskManager/region/span.hpp"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <list>
#include <memory>
#include <new>
#include <utility>

namespace ceria::detail::opencl {

/// A `cl_mem` with a number that no other ever has: drivers reuse the handles of freed ones.
struct Handle {
  static inline std::atomic<std::uint64_t> count = 0;

  cl::Buffer buffer;
  std::uint64_t serial = ++count;
};

/// The bytes that a device's memory objects hold. They may outlive it.
using Account = std::shared_ptr<std::atomic<std::size_t>>;

class Memory final : public DeviceMemory {
 public:
  Memory(cl::Buffer buffer, std::size_t bytes, Account account)
      : whole_{std::move(buffer)}, bytes_(bytes), account_(std::move(account)) {
    *account_ += bytes_;
  }
  ~Memory() override {
    while (!parts_.empty()) {
      parts_.pop_front();
    }
    *account_ -= bytes_;
  }

  static Memory& of(const Extent& extent) { return *static_cast<Memory*>(extent.memory); }

  [[nodiscard]] const Handle& whole() const { return whole_; }

  /// A buffer of exactly the bytes of `extent`. Those given for one `launch` stay valid together.
  const Handle& part(const Context& context, const Extent& extent, std::uint64_t launch) {
    if (extent.offset == 0 && extent.bytes == bytes_) {
      return whole_;
    }
    const Span wanted{extent.offset, extent.offset + extent.bytes};
    auto found = std::ranges::find(parts_, wanted, &Part::span);
    if (found == parts_.end()) {
      make_way(context, wanted, launch);
      if (parts_.size() >= max_parts && context.is_pocl()) {
        context.finish();
        make_way(context, wanted, launch);
      }
      const cl_buffer_region region{extent.offset, extent.bytes};
      cl_int status = CL_SUCCESS;
      cl::Buffer buffer =
          whole_.buffer.createSubBuffer(0, CL_BUFFER_CREATE_TYPE_REGION, &region, &status);
      context.check(status, "refer to part of a buffer");
      found = parts_.insert(parts_.begin(), Part{wanted, {std::move(buffer)}});
    }
    found->launch = launch;
    return found->handle;
  }

 private:
  /// A window that slides over a buffer would otherwise leave a sub-buffer at every step.
  static constexpr std::size_t max_parts = 256;

  struct Part {
    Span span;
    Handle handle;
    std::uint64_t launch = 0;  ///< the last that used it
  };

  /// NVIDIA's driver crashes when a sub-buffer is released before a newer one that overlaps it.
  /// So overlapping ones are kept only where one launch needs both, and go newest first.
  ///
  /// PoCL gives each command on a buffer all of its sub-buffers, even one that a finishing command
  /// is just destroying. So there one is released only when no command holds it.
  void make_way(const Context& context, Span wanted, std::uint64_t launch) {
    const bool full = parts_.size() >= max_parts;
    for (auto old = parts_.begin(); old != parts_.end();) {
      const auto covers = [&](const Part& newer) { return newer.span.overlaps(old->span); };
      const bool goes =
          old->launch != launch && (full || old->span.overlaps(wanted)) &&
          (context.is_pocl() ? old->handle.buffer.getInfo<CL_MEM_REFERENCE_COUNT>() == 1
                             : std::none_of(parts_.begin(), old, covers));
      old = goes ? parts_.erase(old) : std::next(old);
    }
  }

  Handle whole_;
  std::size_t bytes_;
  Account account_;
  std::list<Part> parts_;  ///< newest first
};

/// OpenCL's pinned memory: a buffer in host memory that stays mapped and that no command names.
class MappedMemory final : public PinnedMemory {
 public:
  MappedMemory(cl::CommandQueue queue, cl::Buffer buffer, void* mapping)
      : queue_(std::move(queue)), buffer_(std::move(buffer)) {
    data = static_cast<std::byte*>(mapping);
  }
  ~MappedMemory() override {
    queue_.enqueueUnmapMemObject(buffer_, data);
    queue_.finish();
  }

 private:
  cl::CommandQueue queue_;
  cl::Buffer buffer_;
};

/// A CPU device reaches any memory without blocking.
class PlainMemory final : public PinnedMemory {
 public:
  static constexpr std::align_val_t page{4096};

  explicit PlainMemory(std::size_t bytes) {
    data = static_cast<std::byte*>(::operator new(bytes, page, std::nothrow));
  }
  ~PlainMemory() override { ::operator delete(data, page); }
};

}  // namespace ceria::detail::opencl
