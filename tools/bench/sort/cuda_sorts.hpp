#pragma once

// NVIDIA's own sorts, from host memory to host memory.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>

namespace bench {

/// Returns what copies the keys to a `thrust::device_vector`, sorts it and copies it back. It keeps
/// that vector, and a pool of the memory that the sort asks for.
std::function<void()> thrust_sort(int device, std::span<std::uint32_t> keys);

/// CUB's radix sort between two pinned copies. All memory is allocated beforehand.
class CubSort {
 public:
  CubSort(int device, std::size_t count);

  [[nodiscard]] std::span<std::uint32_t> keys() const { return {pinned_.get(), count_}; }
  void run();
  /// The two copies alone.
  void only_copy();

 private:
  /// Without working memory, only asks how much it takes.
  void enqueue();

  std::size_t count_;
  std::shared_ptr<std::uint32_t> pinned_;
  std::shared_ptr<std::uint32_t> from_;
  std::shared_ptr<std::uint32_t> to_;
  std::shared_ptr<std::byte> working_;
  std::size_t working_bytes_ = 0;
};

}  // namespace bench
