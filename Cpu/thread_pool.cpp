#include "Cpu/thread_pool.hpp"

#include <unistd.h>

#include <chrono>
#include <optional>

namespace ceria::detail {
namespace {
constinit thread_local ThreadPool* own_pool = nullptr;
}

ThreadPool* ThreadPool::current() { return own_pool; }

bool ThreadPool::post(Job& job) {
  const std::lock_guard lock(mutex_);
  if (jobs_.size() >= idle_ && members_.size() < limit_ && !add_thread()) {
    return false;
  }
  jobs_.push(job);
  wake_.notify_one();
  return true;
}

void ThreadPool::count_blocked(int change) {
  const std::lock_guard lock(mutex_);
  limit_ += static_cast<std::size_t>(change);
  grow();
}

bool ThreadPool::has_backlog() {
  const std::lock_guard lock(mutex_);
  return jobs_.size() > idle_;
}

std::vector<pid_t> ThreadPool::thread_ids() {
  const std::lock_guard lock(mutex_);
  std::vector<pid_t> ids(members_.size());
  std::transform(members_.begin(), members_.end(), ids.begin(),
                 [](const Member& member) { return member.id; });
  return ids;
}

std::uint64_t ThreadPool::finished() {
  const std::lock_guard lock(mutex_);
  return finished_;
}

JobList ThreadPool::exceed_limit() {
  constexpr int step = 8;
  const std::lock_guard lock(mutex_);
  JobList left;
  for (int added = 0; added < step && jobs_.size() > idle_; ++added) {
    if (!add_thread()) {
      Job& job = jobs_.pop();
      left.append({&job, &job, 1});
    }
  }
  return left;
}

void ThreadPool::grow() {
  if (jobs_.size() > idle_ && members_.size() < limit_) {
    add_thread();
  }
}

bool ThreadPool::add_thread() {
  if (stopping_) {
    return false;
  }
  try {
    const auto self = members_.emplace(members_.end());
    self->thread = Thread::try_start(name_, map_.usable(), [this, self] { serve(self); });
    if (!self->thread) {
      members_.erase(self);
      return false;
    }
  } catch (const std::bad_alloc&) {
    return false;
  }
  ++idle_;
  return true;
}

void ThreadPool::serve(std::list<Member>::iterator self) {
  own_pool = this;
  std::unique_lock lock(mutex_);
  self->id = gettid();
  const auto has_news = [&] { return jobs_.size() != 0 || stopping_; };
  while (wake_.wait_for(lock, std::chrono::seconds(2), has_news) && jobs_.size() != 0) {
    Job& job = jobs_.pop();
    --idle_;
    grow();
    lock.unlock();
    std::optional<CoreMap::Presence> presence;
    if (enters_map_) {
      presence.emplace(map_).settle();
    }
    job.run(job);
    lock.lock();
    ++idle_;
    ++finished_;
  }
  --idle_;
  const Thread earlier = std::exchange(ended_, std::move(self->thread));
  members_.erase(self);
  if (stopping_) {
    wake_.notify_all();
  }
  lock.unlock();  // before `earlier` is joined
}

void ThreadPool::stop() {
  std::unique_lock lock(mutex_);
  stopping_ = true;
  wake_.notify_all();
  wake_.wait(lock, [&] { return members_.empty(); });
  const Thread last = std::move(ended_);
  lock.unlock();
}

}  // namespace ceria::detail
