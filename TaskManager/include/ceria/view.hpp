#pragma once

#include <ceria/export.hpp>

#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>

namespace ceria {
namespace detail {
class Storage;
class Node;

CERIA_API Node* open_view(Storage* storage, const void* data, std::size_t bytes, bool write,
                          const void* object);
/// Tells where the `View` lies now, which shows whether the thread that opened it still has it.
CERIA_API void move_view(Node* view, const void* object) noexcept;
CERIA_API void close_view(std::shared_ptr<Storage> storage, Node* view) noexcept;
}  // namespace detail

/// A buffer's elements on the host, as a contiguous range, for as long as the view lives.
/// It may be moved to another thread or into a task.
template <class T>
class View {
 public:
  using value_type = std::remove_const_t<T>;

  View() = default;
  View(const View&) = delete;
  View(View&& other) noexcept { swap(other); }
  View& operator=(const View&) = delete;
  View& operator=(View&& other) noexcept {
    View(std::move(other)).swap(*this);
    return *this;
  }
  ~View() {
    if (node_ != nullptr) {
      detail::close_view(std::move(storage_), node_);
    }
  }

  [[nodiscard]] T* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] T* begin() const { return data_; }
  [[nodiscard]] T* end() const { return data_ + size_; }
  [[nodiscard]] T& front() const { return data_[0]; }
  [[nodiscard]] T& back() const { return data_[size_ - 1]; }
  T& operator[](std::size_t index) const { return data_[index]; }

 private:
  template <class U>
  friend class Buffer;

  View(std::shared_ptr<detail::Storage> storage, T* data, std::size_t size)
      : storage_(std::move(storage)),
        node_(detail::open_view(storage_.get(), data, size * sizeof(T), !std::is_const_v<T>, this)),
        data_(data),
        size_(size) {}

  void swap(View& other) noexcept {
    storage_.swap(other.storage_);
    std::swap(node_, other.node_);
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    detail::move_view(node_, this);
    detail::move_view(other.node_, &other);
  }

  std::shared_ptr<detail::Storage> storage_;
  detail::Node* node_ = nullptr;
  T* data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace ceria
