#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

#include <utility>

/// An interpreter that is ending unwinds each thread which asks for its lock, as any Python code
/// may. Through Ceria's `noexcept` frames that would abort the process, so the thread stops first.
namespace ceria::python {

namespace nb = nanobind;

[[noreturn]] inline void park() {
  while (true) {
    pause();
  }
}

/// `step` calls Python's C interface directly, and throws nothing.
template <class Step>
[[gnu::noinline]] void park_if_unwound(Step step) {
  struct Guard {
    ~Guard() {
      if (!returned) {
        park();
      }
    }
    bool returned = false;
  } guard;
  step();
  guard.returned = true;
}

/// Drops a reference, which may run a finalizer.
inline void let_go(nb::object object) {
  park_if_unwound([last = object.release().ptr()] { Py_XDECREF(last); });
}

/// A reference to one of the program's objects, which may be the last.
class Owned : public nb::object {
 public:
  Owned() = default;
  explicit Owned(nb::object given) : nb::object(std::move(given)) {}
  Owned(Owned&&) noexcept = default;
  ~Owned() { let_go(nb::steal(release())); }
};

/// Lets the interpreter's lock go while it lives.
class Unlocked {
 public:
  Unlocked() : state_(PyEval_SaveThread()) {}
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() {
    park_if_unwound([this] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* state_;
};

}  // namespace ceria::python
