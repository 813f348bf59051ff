#include "TaskManager/task/failure.hpp"

#include <algorithm>

namespace ceria::detail {

void FailureLog::add(const FailurePtr& failure, std::uint64_t position) {
  if (failure->logged.exchange(true)) {
    return;
  }
  std::vector<Entry> seen;  // outlives the lock: an exception's destructor is the program's code
  const std::lock_guard lock(mutex_);
  if (entries_.size() >= prune_at_) {
    seen.swap(entries_);
    std::copy_if(seen.begin(), seen.end(), std::back_inserter(entries_),
                 [](const Entry& entry) { return !entry.failure->reported; });
    prune_at_ = 2 * entries_.size() + 64;
  }
  entries_.push_back({position, failure});
}

void FailureLog::report_first() {
  FailurePtr first;
  {
    const std::lock_guard lock(mutex_);
    const Entry* best = nullptr;
    for (const Entry& entry : entries_) {
      if (!entry.failure->reported && (best == nullptr || entry.position < best->position)) {
        best = &entry;
      }
    }
    if (best == nullptr) {
      return;
    }
    first = best->failure;
    first->reported = true;
  }
  first->report();
}

}  // namespace ceria::detail
