#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace bench {

/// CUB's algorithms on two arrays that lie on a device. All memory is allocated beforehand, and
/// each call waits for its result.
class Cub {
 public:
  using Numbers = std::vector<std::uint32_t>;

  Cub(int device, std::span<const std::uint32_t> first, std::span<const std::uint32_t> second);

  /// Of the first array.
  void scan();
  /// The second array has the flags.
  void compact();
  /// The first array has the keys.
  void sort_by_key();

  [[nodiscard]] Numbers first_result() const { return download(first_result_.get(), size_); }
  [[nodiscard]] Numbers second_result() const { return download(second_result_.get(), size_); }
  [[nodiscard]] std::uint32_t count() const { return download(count_.get(), 1)[0]; }

 private:
  using Array = std::shared_ptr<std::uint32_t>;

  static Numbers download(const std::uint32_t* numbers, std::size_t size);

  int size_;
  Array first_;
  Array second_;
  Array first_result_;
  Array second_result_;
  Array count_;
  Array working_;
  std::size_t working_bytes_ = 0;
};

}  // namespace bench
