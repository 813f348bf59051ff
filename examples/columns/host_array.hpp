#pragma once

#include "examples/columns/number.hpp"

#include <sys/mman.h>

#include <cstdlib>
#include <memory>
#include <new>
#include <span>

namespace columns {

/// Uninitialised memory for the host alone. Large arrays ask for huge pages, without which nearly
/// every random read would miss the TLB too.
template <class T>
class HostArray {
 public:
  HostArray() = default;
  explicit HostArray(std::size_t size) : size_(size) {
    constexpr std::size_t huge_page = std::size_t{2} << 20U;
    const bool large = size * sizeof(T) >= huge_page;
    const std::size_t alignment = large ? huge_page : 64;
    const std::size_t bytes = round_up(size * sizeof(T) + 1, alignment);
    data_.reset(static_cast<T*>(std::aligned_alloc(alignment, bytes)));
    if (!data_) {
      throw std::bad_alloc();
    }
    if (large) {
      madvise(data_.get(), bytes, MADV_HUGEPAGE);
    }
  }

  [[nodiscard]] std::span<T> span() const { return {data_.get(), size_}; }

 private:
  struct Free {
    void operator()(T* data) const { std::free(data); }
  };
  std::unique_ptr<T, Free> data_;
  std::size_t size_ = 0;
};

}  // namespace columns
