#pragma once

#include <ceria/export.hpp>

#include <pthread.h>
#include <sched.h>

#include <cstddef>
#include <functional>
#include <optional>
#include <utility>

/// For Ceria's own libraries.
namespace ceria::detail {

/// The cores that the calling thread may use or, if OpenMP has bound it to one of its places, those
/// that it had before. Empty where there are more than a `cpu_set_t` holds.
CERIA_API cpu_set_t given_cores();

/// The one way in which Ceria starts a thread. Whoever starts it, the thread may use all of
/// `cores`, takes no asynchronous signals, has the default floating-point environment, and has a
/// stack of at least 8 MiB. It is joined when its handle goes.
class CERIA_API Thread {
 public:
  /// Empty if the system refuses. `name` is a literal of up to 15 letters.
  static Thread try_start(const char* name, const cpu_set_t& cores,
                          const std::function<void()>& body) noexcept;

  /// For a thread that must exist: throws `ErrorCode::out_of_memory` if the system refuses.
  static Thread start(const char* name, const cpu_set_t& cores, const std::function<void()>& body);

  /// Throws that error, for a thread that was to be called `name`.
  [[noreturn]] static void throw_refused(const char* name);

  /// For tests: the `nth` start from now fails, and `times` - 1 more after it. With 0 none does.
  static void fail_starts(std::size_t nth, std::size_t times = 1);

  Thread() = default;
  Thread(Thread&& other) noexcept : handle_(std::exchange(other.handle_, std::nullopt)) {}
  Thread& operator=(Thread other) noexcept {
    handle_.swap(other.handle_);
    return *this;
  }
  ~Thread() { join(); }

  explicit operator bool() const { return handle_.has_value(); }

  /// Waits for the thread to end, if there is one.
  void join() noexcept;

 private:
  std::optional<pthread_t> handle_;
};

}  // namespace ceria::detail
