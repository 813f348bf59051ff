#include "python/src/gil.hpp"

#include <utility>

namespace ceria::python {
namespace {

/// Short waits then never contend for the lock, and Ctrl-C still seems immediate.
constexpr std::chrono::milliseconds between_signal_checks{15};

thread_local int callbacks = 0;
thread_local bool handles_signals = false;

}  // namespace

bool is_interpreter_ending() {
#if PY_VERSION_HEX >= 0x030D0000
  return Py_IsFinalizing() != 0;
#else
  return _Py_IsFinalizing() != 0;
#endif
}

Locked::Locked() {
  if (is_interpreter_ending() && PyGILState_GetThisThreadState() == nullptr) {
    park();
  }
  park_if_unwound([this] { state_ = PyGILState_Ensure(); });
  ++callbacks;
}

Locked::~Locked() {
  park_if_unwound([this] { PyGILState_Release(state_); });
  --callbacks;
}

int Locked::depth() { return callbacks; }

Waiting::Waiting(Clock::time_point patience_ends) : patience_ends_(patience_ends) {}

bool Waiting::is_in_signal_handler() { return handles_signals; }

void Waiting::poll() {
  const Clock::time_point now = Clock::now();
  if (now > patience_ends_) {
    throw Impatient();
  }
  looked_ = looked_.value_or(now);
  if (now - *looked_ < between_signal_checks) {
    return;
  }
  looked_ = now;
  const Locked locked;
  const bool outer = std::exchange(handles_signals, true);
  int status = 0;
  park_if_unwound([&] { status = PyErr_CheckSignals(); });
  handles_signals = outer;
  if (status != 0) {
    throw nb::python_error();
  }
}

nb::object call_back(nb::handle function, const nb::tuple& arguments) {
  PyObject* result = nullptr;
  park_if_unwound([&] { result = PyObject_Call(function.ptr(), arguments.ptr(), nullptr); });
  if (result == nullptr) {
    throw nb::python_error();
  }
  return nb::steal(result);
}

}  // namespace ceria::python
