#pragma once

#include "python/src/gil.hpp"

#include <memory>
#include <unordered_map>

/// Python objects that Ceria holds, and may drop on any thread.
namespace ceria::python {

/// The objects that one manager may hold for long: recorded and registered callables, and the
/// exceptions of its tasks. They often refer back to the manager, so its session shows them to the
/// garbage collector as its own.
using Holdings = std::unordered_map<const void*, Owned>;

class Held {
 public:
  /// Without `holdings`, the collector sees the object as held from outside.
  Held(nb::object object, std::shared_ptr<Holdings> holdings);
  Held(const Held&) = delete;
  Held& operator=(const Held&) = delete;
  /// Takes the interpreter's lock.
  ~Held();

  /// Null if the collector has taken the object.
  [[nodiscard]] nb::object find() const;
  /// Throws if the collector has taken the object.
  [[nodiscard]] nb::object get() const;

 private:
  PyObject* own_ = nullptr;
  std::shared_ptr<Holdings> holdings_;
};

}  // namespace ceria::python
