#include "python/src/write_lock.hpp"

#include <unordered_map>

namespace ceria::python {
namespace {

/// A flag that NumPy does not use, and that a view inherits together with being read-only. It tells
/// `a[1]`, taken while `a[0]` is lent, from an array that the program has made read-only.
constexpr int locked_flag = 1 << 20;

std::unordered_map<PyArrayObject*, std::size_t>& lock_counts() {
  static auto& counts = *new std::unordered_map<PyArrayObject*, std::size_t>;
  return counts;
}

}  // namespace

bool is_writable_but_for_locks(nb::handle array) {
  return (PyArray_FLAGS(as_ndarray(array)) & (NPY_ARRAY_WRITEABLE | locked_flag)) != 0;
}

WriteLock::WriteLock(nb::handle array) {
  if (is_writable_but_for_locks(array)) {
    ++lock_counts()[as_ndarray(array)];
    array_ = as_ndarray(array);
    PyArray_CLEARFLAGS(array_, NPY_ARRAY_WRITEABLE);
    PyArray_ENABLEFLAGS(array_, locked_flag);
  }
}

WriteLock::~WriteLock() {
  if (array_ != nullptr && --lock_counts().at(array_) == 0) {
    lock_counts().erase(array_);
    PyArray_CLEARFLAGS(array_, locked_flag);
    PyArray_ENABLEFLAGS(array_, NPY_ARRAY_WRITEABLE);
  }
}

}  // namespace ceria::python
