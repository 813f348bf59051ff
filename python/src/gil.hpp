#pragma once

#include "python/src/park.hpp"

#include <ceria/detail/interpreter.hpp>

#include <chrono>
#include <exception>
#include <functional>
#include <optional>

/// The interpreter's lock. Ceria's threads take it to run and to drop Python objects, so no call
/// that may wait for them is made with it. It guards all of this module's own state.
namespace ceria::python {

/// Takes the lock for a call from Ceria into Python. Once the interpreter has begun to end, the
/// thread sleeps until the process does.
class Locked {
 public:
  Locked();
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;
  ~Locked();

  /// Whether Ceria has called the Python code that this thread runs.
  static bool is_in_callback() { return depth() != 0; }
  /// How many such calls this thread is in.
  static int depth();

 private:
  PyGILState_STATE state_{};
};

/// What a `Waiting` throws when its patience ends.
struct Impatient {};

/// Lets the lock go, and runs Python's signal handlers while Ceria waits. Their exception, such as
/// `KeyboardInterrupt`, leaves the wait as an `nb::python_error`.
class Waiting {
 public:
  using Clock = std::chrono::steady_clock;

  explicit Waiting(Clock::time_point patience_ends = Clock::time_point::max());

  static bool is_in_signal_handler();

 private:
  void poll();

  const Clock::time_point patience_ends_;
  std::optional<Clock::time_point> looked_;
  const std::function<void()> poll_{[this] { poll(); }};
  const detail::Interruptible interruptible_{&poll_};
  const Unlocked unlocked_;
};

template <class Call>
decltype(auto) waiting(Call call) {
  const Waiting scope;
  return call();
}

/// What `wait` throws, or null. An interruption is passed on at once.
template <class Wait>
std::exception_ptr failure_of(Wait wait) {
  try {
    wait();
    return nullptr;
  } catch (const nb::python_error&) {
    throw;
  } catch (...) {
    return std::current_exception();
  }
}

bool is_interpreter_ending();

/// `function(*arguments)`, with the lock. It is the way to run Python code, in which a thread may
/// lose the lock to an interpreter that is ending.
nb::object call_back(nb::handle function, const nb::tuple& arguments);

/// The same for a function of a module.
template <class... Given>
nb::object call_back(const char* module, const char* function, const Given&... arguments) {
  return call_back(nb::module_::import_(module).attr(function), nb::make_tuple(arguments...));
}

}  // namespace ceria::python
