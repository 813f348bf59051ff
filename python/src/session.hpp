#pragma once

#include "python/src/held.hpp"
#include "python/src/region.hpp"

#include <ceria/config.hpp>

#include <memory>

namespace ceria::python {

/// The C++ half of `ceria._session.Session`, which a `TaskManager` shares with its handles.
struct Session {
  explicit Session(const Config& config);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() { drop_holdings(); }

  void drop_holdings() const { Holdings().swap(*holdings); }

  /// Of a `ceria.Buffer` of this manager, or of an array; nothing for any other object.
  [[nodiscard]] std::optional<Region> find_region(nb::handle object) const;
  /// The same, but it throws for any other.
  [[nodiscard]] Region region_of(nb::handle object) const;

  std::shared_ptr<Loans> loans;
  const std::shared_ptr<Holdings> holdings = std::make_shared<Holdings>();
};

/// The package's own classes that arguments may have.
struct Classes {
  nb::handle access;
  nb::handle block;
  nb::handle buffer;
  nb::handle device;
  nb::handle local;
  nb::handle param;
  nb::handle piece;
  nb::handle task;
  nb::handle up_to;
  nb::handle value;
  nb::handle value_of;
  nb::handle inner;  ///< the name of the attribute that has the C++ half of a handle
};
const Classes& classes();

inline bool is_a(nb::handle object, nb::handle type) {
  return PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject*>(type.ptr())) != 0;
}

/// The C++ half of a `Buffer`, a `Param` or a `Task`, which keeps it alive.
template <class T>
T& inner_of(nb::handle object) {
  return nb::cast<T&>(nb::getattr(object, classes().inner));
}

}  // namespace ceria::python
