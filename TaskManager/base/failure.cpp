#include "TaskManager/base/failure.hpp"

#include "TaskManager/base/garbage.hpp"
#include "TaskManager/base/managers.hpp"

#include <cstdio>

namespace ceria::detail {

bool Failure::print_if_unheard() noexcept {
  if (!overdue_.exchange(false) || heard() || spoken_for_) {
    return false;
  }
  const auto print = [](const char* what) {
    std::fprintf(stderr,
                 "ceria: a task failed, and the program never heard of it: %s\n"
                 "ceria: call wait() before the manager is destroyed, and handle what it reports\n",
                 what);
  };
  try {
    std::rethrow_exception(exception_);
  } catch (const std::exception& error) {
    print(error.what());
  } catch (...) {
    print("an exception that is no std::exception");
  }
  return true;
}

void Failure::report() {
  reported_ = true;
  for (FailurePtr first = first_.lock()->lock(); first && !first->spoken_for_.exchange(true);) {
    first = FailurePtr(first)->first_.lock()->lock();
  }
  std::rethrow_exception(exception_);
}

void Failure::stand_behind(const FailurePtr& first, std::uint64_t position) {
  if (this != first.get() && position_ == position && !first->heard()) {
    spoken_for_ = true;
    *first_.lock() = first;
    first->spoken_for_ = first->spoken_for_ || reported_;
  }
}

Failure::~Failure() {
  if (print_if_unheard() && std::uncaught_exceptions() == 0 && !process_exiting()) {
    try {
      std::rethrow_exception(exception_);
    } catch (...) {
      std::terminate();  // its handler finds the exception, as after any that nobody caught
    }
  }
  destroy_later(std::move(exception_));
}

FailurePtr make_failure(ErrorCode code, const std::string& message) noexcept {
  return persist([&] {
    return std::make_shared<Failure>(std::make_exception_ptr(Error(code, message)),
                                     code == ErrorCode::cancelled);
  });
}

FailurePtr make_failure(const std::exception_ptr& exception) noexcept {
  return persist([&] { return std::make_shared<Failure>(exception); });
}

FailurePtr current_failure() noexcept {
  try {
    try {
      throw;
    } catch (const std::bad_alloc&) {
      throw_out_of_memory();
    }
  } catch (...) {
    return make_failure(std::current_exception());
  }
}

void FailureLog::add(const FailurePtr& failure, std::uint64_t position) noexcept {
  if (failure->logged_.exchange(true)) {
    return;
  }
  failure->position_ = position;
  const Guard lock(mutex_);
  if (last_serial_ == 0) {
    renew_exit_guard();  // a static manager must know of an exit from any thread
  }
  if (entries_.size() >= prune_at_) {
    std::erase_if(entries_,
                  [](const auto& entry) { return entry.second.failure->reported_.load(); });
    prune_at_ = 2 * entries_.size() + 64;
  }
  auto* entries = &entries_;
  const Entry entry{++last_serial_, failure};
  persist([&] { entries->emplace(position, entry); });
}

FailurePtr FailureLog::take_first() {
  const Guard lock(mutex_);
  while (!entries_.empty()) {
    FailurePtr first = entries_.extract(entries_.begin()).mapped().failure;
    if (!first->reported_) {
      last_excused_ = first->cancellation ? last_excused_ : last_serial_;
      return first;
    }
  }
  return nullptr;
}

std::vector<std::exception_ptr> FailureLog::take_unheard() {
  std::vector<std::exception_ptr> unheard;
  const Guard lock(mutex_);
  for (const auto& [position, entry] : entries_) {
    Failure& failure = *entry.failure;
    if (entry.serial > last_excused_ && !failure.heard() && !failure.spoken_for_) {
      persist([&] { unheard.push_back(failure.exception_); });
      failure.reported_ = true;
    }
  }
  return unheard;
}

void FailureLog::close() {
  Sure<std::vector, FailurePtr> failures;
  {
    const Guard lock(mutex_);
    for (const auto& [position, entry] : std::exchange(entries_, {})) {
      if (entry.serial > last_excused_) {
        entry.failure->overdue_ = true;
        overdue_.push_back(failures.emplace_back(entry.failure));
      }
    }
  }
  for (FailurePtr& failure : failures) {
    failure.reset();  // the earliest first, since it may have caused the others
  }
}

void FailureLog::print_unheard() {
  close();
  const Guard lock(mutex_);
  for (const std::weak_ptr<Failure>& weak : overdue_) {
    if (const FailurePtr failure = weak.lock()) {
      failure->print_if_unheard();
    }
  }
}

}  // namespace ceria::detail
