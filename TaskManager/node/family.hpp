#pragma once

#include "TaskManager/base/failure.hpp"
#include "TaskManager/base/spin_lock.hpp"

#include <map>
#include <unordered_set>

namespace ceria::detail {

/// How the descendants that took a task's place have fared. The order adds what it needs for them.
class Family {
 public:
  Family() = default;
  Family(const Family&) = delete;
  Family& operator=(const Family&) = delete;
  virtual ~Family() = default;

  void add_failure(std::uint64_t child, const FailurePtr& failure);
  /// The failure was thrown to the task's code, or to a descendant's. False if that was known.
  bool add_heard(const FailurePtr& failure);
  FailurePtr first_unheard();
  /// See `Failure::stand_behind`.
  void stand_behind(const FailurePtr& first, std::uint64_t position);

 private:
  SpinLock lock_;
  std::map<std::uint64_t, FailurePtr> failures_ CERIA_GUARDED_BY(lock_);  ///< by the child's id
  std::unordered_set<FailurePtr> heard_ CERIA_GUARDED_BY(lock_);
};

}  // namespace ceria::detail
