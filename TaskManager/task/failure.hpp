#pragma once

#include <ceria/error.hpp>

#include <atomic>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace ceria::detail {

/// One thing that went wrong, shared by the tasks it skips and the bytes it spoils.
struct Failure {
  explicit Failure(std::exception_ptr cause) : exception(std::move(cause)) {}

  /// Throws the exception to the program.
  [[noreturn]] void report() {
    reported = true;
    std::rethrow_exception(exception);
  }

  const std::exception_ptr exception;
  std::atomic<bool> reported{false};
  std::atomic<bool> logged{false};
};
using FailurePtr = std::shared_ptr<Failure>;

inline FailurePtr make_failure(ErrorCode code, const std::string& message) {
  return std::make_shared<Failure>(std::make_exception_ptr(Error(code, message)));
}

/// For the exception being handled.
inline FailurePtr current_failure() { return std::make_shared<Failure>(std::current_exception()); }

/// The failures that `TaskManager::wait` still has to report.
class FailureLog {
 public:
  /// `position` is the failed task's place in the order. A failure is logged once.
  void add(const FailurePtr& failure, std::uint64_t position);

  /// Throws the earliest failure that nobody has seen, if there is one.
  void report_first();

 private:
  struct Entry {
    std::uint64_t position;
    FailurePtr failure;
  };

  std::mutex mutex_;  ///< guards all below
  std::vector<Entry> entries_;
  std::size_t prune_at_ = 64;
};

}  // namespace ceria::detail
