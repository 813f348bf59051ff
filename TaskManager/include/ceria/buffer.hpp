#pragma once

#include <ceria/export.hpp>
#include <ceria/range.hpp>
#include <ceria/view.hpp>

#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <type_traits>
#include <utility>

namespace ceria {
namespace detail {
struct BufferAccess;

/// When a handle's destructor waits for the buffer's tasks, although other handles may be left.
enum class HandBack : std::uint8_t { never, when_unwinding, always };

CERIA_API void release_bytes(Storage* storage, const void* data, std::size_t bytes);
CERIA_API void end_borrow(Storage* storage, const void* data, std::size_t bytes,
                          HandBack when) noexcept;
CERIA_API std::shared_ptr<Storage> handle_without_loan(Storage* storage);
CERIA_API void prefetch_bytes(Storage* storage, const void* data, std::size_t bytes);
[[noreturn]] CERIA_API void throw_bad_slice(std::size_t offset, std::size_t count,
                                            std::size_t size);
}  // namespace detail

/// A handle to elements that Ceria orders tasks by and moves between processors.
/// Handles are cheap to copy and may outlive their manager.
template <class T>
class Buffer {
 public:
  using value_type = std::remove_const_t<T>;

  Buffer() = default;
  Buffer(const Buffer& other) : storage_(other.storage_), data_(other.data_), size_(other.size_) {}
  Buffer(Buffer&& other) noexcept { swap(other); }

  /// The same elements, for `in` only.
  template <class Mutable>
  requires(std::is_const_v<T>&& std::is_same_v<Mutable, value_type>) Buffer(Buffer<Mutable> other)
      : storage_(std::move(other.storage_)),
        data_(other.data_),
        size_(other.size_),
        hand_back_(std::exchange(other.hand_back_, detail::HandBack::never)) {}

  Buffer& operator=(Buffer other) noexcept {
    swap(other);
    return *this;
  }

  /// The handle that `TaskManager::borrow` gave, or one moved from it, releases the memory. If
  /// waiting for its tasks would never end, the next `TaskManager::wait` throws to say so. While an
  /// exception unwinds, the handle that `wrap` gave does the same, and so does the last handle.
  ~Buffer() {
    if (hand_back_ == detail::HandBack::always ||
        (hand_back_ == detail::HandBack::when_unwinding && std::uncaught_exceptions() > 0)) {
      detail::end_borrow(storage_.get(), data_, size_bytes(), hand_back_);
    }
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t size_bytes() const { return size_ * sizeof(T); }
  [[nodiscard]] bool empty() const { return size_ == 0; }

  /// `count` elements from `offset`. Slices may overlap or be empty.
  [[nodiscard]] Buffer slice(Size offset, Size count) const {
    if (offset > size_ || count > size_ - offset) {
      detail::throw_bad_slice(offset, count, size_);
    }
    return Buffer(storage_, data_ + offset, count);
  }

  /// The same bytes as elements of another type; bytes that fill no whole element are left out.
  template <class U>
  requires(std::is_trivially_copyable_v<U> && (std::is_const_v<U> || !std::is_const_v<T>))
      [[nodiscard]] Buffer<U> as() const {
    return Buffer<U>(storage_, reinterpret_cast<U*>(data_), size_bytes() / sizeof(U));
  }

  /// Waits for the buffer's writers. Later writers wait until the view is gone.
  [[nodiscard]] View<const T> read() const { return View<const T>(storage_, data_, size_); }

  /// Waits for readers and writers, and holds the current contents for the caller to change.
  [[nodiscard]] View<T> write() const requires(!std::is_const_v<T>) {
    return View<T>(storage_, data_, size_);
  }

  /// Starts bringing the elements to the host, each part behind its writer. Does not wait.
  void prefetch() const { detail::prefetch_bytes(storage_.get(), data_, size_bytes()); }

  /// Waits for the buffer's tasks and hands the memory back: it is current, and Ceria keeps
  /// no copy of it. If the data is spoiled, throws the original exception after handing back.
  void release() const { detail::release_bytes(storage_.get(), data_, size_bytes()); }

 private:
  template <class U>
  friend class Buffer;
  friend struct detail::BufferAccess;

  Buffer(std::shared_ptr<detail::Storage> storage, T* data, std::size_t size)
      : storage_(std::move(storage)), data_(data), size_(size) {}

  void swap(Buffer& other) noexcept {
    storage_.swap(other.storage_);
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(hand_back_, other.hand_back_);
  }

  std::shared_ptr<detail::Storage> storage_;
  T* data_ = nullptr;
  std::size_t size_ = 0;
  detail::HandBack hand_back_ = detail::HandBack::never;
};

namespace detail {

/// Memory that the library has just taken charge of.
struct Memory {
  std::shared_ptr<Storage> storage;
  void* data = nullptr;
};

/// The library's way into a `Buffer`.
struct BufferAccess {
  template <class T>
  static Buffer<T> make(Memory memory, std::size_t size, HandBack when = HandBack::never) {
    Buffer<T> buffer(std::move(memory.storage), static_cast<T*>(memory.data), size);
    buffer.hand_back_ = when;
    return buffer;
  }
  /// For a task's own use: it does not keep wrapped memory from being handed back.
  template <class T>
  static Buffer<T> without_loan(const Buffer<T>& buffer) {
    return {handle_without_loan(buffer.storage_.get()), buffer.data_, buffer.size_};
  }
  template <class T>
  static Storage* storage(const Buffer<T>& buffer) {
    return buffer.storage_.get();
  }
  template <class T>
  static const std::shared_ptr<Storage>& handle(const Buffer<T>& buffer) {
    return buffer.storage_;
  }
  template <class T>
  static T* data(const Buffer<T>& buffer) {
    return buffer.data_;
  }
};

}  // namespace detail
}  // namespace ceria
