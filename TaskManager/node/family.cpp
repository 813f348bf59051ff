#include "TaskManager/node/family.hpp"

namespace ceria::detail {

void Family::add_failure(std::uint64_t child, const FailurePtr& failure) {
  const Guard guard(lock_);
  failures_.emplace(child, failure);
}

bool Family::add_heard(const FailurePtr& failure) {
  const Guard guard(lock_);
  return heard_.insert(failure).second;
}

void Family::stand_behind(const FailurePtr& first, std::uint64_t position) {
  const Guard guard(lock_);
  for (const auto& [child, failure] : failures_) {
    if (!heard_.contains(failure)) {
      failure->stand_behind(first, position);
    }
  }
}

FailurePtr Family::first_unheard() {
  const Guard guard(lock_);
  for (const auto& [child, failure] : failures_) {
    if (!heard_.contains(failure)) {
      return failure;
    }
  }
  return nullptr;
}

}  // namespace ceria::detail
