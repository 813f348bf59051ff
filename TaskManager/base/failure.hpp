#pragma once

#include "TaskManager/base/locks.hpp"
#include "TaskManager/base/persist.hpp"

#include <ceria/error.hpp>

#include <atomic>
#include <cstdint>
#include <exception>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace ceria::detail {

/// One thing that went wrong, shared by the tasks it skips and the bytes it spoils.
class Failure {
 public:
  /// The program need not hear of a cancellation.
  explicit Failure(std::exception_ptr cause, bool is_cancellation = false)
      : cancellation(is_cancellation), exception_(std::move(cause)) {}
  /// Ends the program if this was its last chance to hear of the failure.
  ~Failure();

  [[nodiscard]] const std::exception_ptr& exception() const { return exception_; }

  /// Throws the exception to the program.
  [[noreturn]] void report();
  /// Whether the program knows of it, or need not.
  [[nodiscard]] bool heard() const { return reported_ || cancellation; }

  /// A replay, or a task with children, is one task to the program, and its handle reports its
  /// `first` failure only. So that and this speak for each other, if this began in the same task,
  /// which has this place in the order.
  void stand_behind(const std::shared_ptr<Failure>& first, std::uint64_t position);

  const bool cancellation;

 private:
  friend class FailureLog;

  /// Prints an overdue failure that nobody has heard, once. Returns whether it did.
  bool print_if_unheard() noexcept;

  std::exception_ptr exception_;
  std::atomic<bool> reported_{false};
  std::atomic<bool> logged_{false};
  std::atomic<std::uint64_t> position_{0};  ///< as it was logged
  std::atomic<bool> spoken_for_{false};
  Guarded<std::weak_ptr<Failure>> first_;
  std::atomic<bool> overdue_{false};  ///< its manager can no longer report it
};
using FailurePtr = std::shared_ptr<Failure>;

/// One of Ceria's own errors.
FailurePtr make_failure(ErrorCode code, const std::string& message) noexcept;

/// For an exception of the program's, which stays as it is.
FailurePtr make_failure(const std::exception_ptr& exception) noexcept;

/// For the exception being handled, which is Ceria's own: a `bad_alloc` becomes `out_of_memory`.
FailurePtr current_failure() noexcept;

/// The failures that `TaskManager::wait` still has to report.
class FailureLog {
 public:
  /// `position` is the failed task's place in the order. A failure is logged once.
  void add(const FailurePtr& failure, std::uint64_t position) noexcept;

  /// Takes the earliest failure that nobody has seen, for the caller to report. The program then
  /// need not hear of the others so far.
  FailurePtr take_first();

  /// Takes the failures that `close` would leave to the handles, earliest first, as heard.
  std::vector<std::exception_ptr> take_unheard();

  /// The manager is gone. Only handles can still report the failures; the last of each must.
  void close();

  /// The process ends, and with it every chance to hear of the failures.
  void print_unheard();

 private:
  struct Entry {
    std::uint64_t serial;
    FailurePtr failure;
  };

  Mutex mutex_;
  std::multimap<std::uint64_t, Entry> entries_ CERIA_GUARDED_BY(mutex_);  ///< by position
  Sure<std::vector, std::weak_ptr<Failure>> overdue_ CERIA_GUARDED_BY(mutex_);
  std::uint64_t last_serial_ CERIA_GUARDED_BY(mutex_) = 0;
  std::uint64_t last_excused_ CERIA_GUARDED_BY(mutex_) = 0;
  std::size_t prune_at_ CERIA_GUARDED_BY(mutex_) = 64;
};

}  // namespace ceria::detail
