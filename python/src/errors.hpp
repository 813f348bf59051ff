#pragma once

#include "python/src/held.hpp"

#include <ceria/error.hpp>

#include <exception>
#include <stdexcept>
#include <string>

/// Exceptions on their way between Python and Ceria.
namespace ceria::python {

/// The exception of a Python task, as Ceria carries it.
class TaskException : public std::runtime_error {
 public:
  TaskException(nb::python_error& error, std::shared_ptr<Holdings> holdings);

  /// Raises it in Python with the task's traceback, and without those of earlier waits.
  void restore() const;

 private:
  TaskException(const nb::tuple& both, std::shared_ptr<Holdings> holdings);

  std::shared_ptr<const Held> exception_and_traceback_;
};

/// Has `Error` and `TaskException` raised in Python.
void register_exceptions();

[[noreturn]] inline void refuse(const std::string& why) {
  throw Error(ErrorCode::invalid_argument, why);
}

inline std::string text_of(nb::handle object) { return nb::str(object).c_str(); }
inline std::string class_of(nb::handle object) { return Py_TYPE(object.ptr())->tp_name; }

}  // namespace ceria::python
