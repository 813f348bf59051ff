#pragma once

#include "python/src/numpy.hpp"

namespace ceria::python {

/// Keeps a NumPy array read-only while it lives. An array may have several.
class WriteLock {
 public:
  /// The array must outlive the lock.
  explicit WriteLock(nb::handle array);
  WriteLock(WriteLock&& other) noexcept : array_(std::exchange(other.array_, nullptr)) {}
  WriteLock& operator=(WriteLock other) noexcept {
    std::swap(array_, other.array_);
    return *this;
  }
  ~WriteLock();

 private:
  PyArrayObject* array_ = nullptr;  ///< null if it is read-only anyway
};

/// Whether the array is writable, or is read-only only because of a lock: its own, or one that the
/// array had of which it is a view.
bool is_writable_but_for_locks(nb::handle array);

}  // namespace ceria::python
