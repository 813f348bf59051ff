#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <new>
#include <span>
#include <type_traits>

namespace ceria::detail {

/// A vector of plain values whose first `Inline` elements need no allocation.
template <class T, std::size_t Inline>
class SmallVector {
  static_assert(std::is_trivially_copyable_v<T>);
  static constexpr std::size_t element = sizeof(T);  // NOLINT(bugprone-sizeof-expression)

 public:
  SmallVector() {}  // NOLINT(modernize-use-equals-default): `{}` would then zero all its room
  SmallVector(const SmallVector& other) { assign(other); }
  SmallVector& operator=(const SmallVector& other) {
    if (this != &other) {
      assign(other);
    }
    return *this;
  }
  ~SmallVector() { deallocate(); }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  T* data() { return data_; }
  T* begin() { return data_; }
  T* end() { return data_ + size_; }
  [[nodiscard]] const T* data() const { return data_; }
  [[nodiscard]] const T* begin() const { return data_; }
  [[nodiscard]] const T* end() const { return data_ + size_; }
  T& operator[](std::size_t index) { return data_[index]; }
  const T& operator[](std::size_t index) const { return data_[index]; }
  T& back() { return data_[size_ - 1]; }

  void clear() { size_ = 0; }
  void pop_back() { --size_; }

  void push_back(T value) {
    reserve(size_ + std::size_t{1});
    ::new (data_ + size_++) T(value);
  }

  void assign(std::span<const T> values) {
    size_ = 0;
    reserve(values.size());
    std::copy(values.begin(), values.end(), data_);
    size_ = static_cast<std::uint32_t>(values.size());
  }

  void reserve(std::size_t count) {
    if (count > capacity_) [[unlikely]] {
      const std::size_t capacity = std::max(count, std::size_t{2} * capacity_);
      T* larger = static_cast<T*>(::operator new(capacity* element));
      std::copy(begin(), end(), larger);
      deallocate();
      data_ = larger;
      capacity_ = static_cast<std::uint32_t>(capacity);
    }
  }

  [[nodiscard]] bool contains(const T& value) const {
    return std::find(begin(), end(), value) != end();
  }

  template <class Predicate>
  void erase_if(Predicate predicate) {
    size_ = static_cast<std::uint32_t>(std::remove_if(begin(), end(), predicate) - begin());
  }

  friend bool operator==(const SmallVector& left, const SmallVector& right) {
    return std::equal(left.begin(), left.end(), right.begin(), right.end());
  }

 private:
  void deallocate() {
    if (capacity_ > Inline) {
      ::operator delete(data_);
    }
  }

  T* data_ = reinterpret_cast<T*>(inline_);
  std::uint32_t size_ = 0;
  std::uint32_t capacity_ = Inline;
  alignas(T) std::byte inline_[Inline * element];  // NOLINT(modernize-avoid-c-arrays)
};

}  // namespace ceria::detail
