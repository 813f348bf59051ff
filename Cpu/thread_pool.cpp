#include "Cpu/thread_pool.hpp"

#include <chrono>
#include <optional>
#include <system_error>

namespace ceria::detail {
namespace {
constinit thread_local ThreadPool* own_pool = nullptr;
}

ThreadPool* ThreadPool::current() { return own_pool; }

void ThreadPool::post(Job& job) {
  const std::lock_guard lock(mutex_);
  jobs_.push(job);
  grow();
  wake_.notify_one();
}

void ThreadPool::count_blocked(int change) {
  const std::lock_guard lock(mutex_);
  limit_ += static_cast<std::size_t>(change);
  grow();
}

void ThreadPool::grow() {
  if (jobs_.size() <= idle_ || threads_.size() >= limit_ || stopping_) {
    return;
  }
  const auto self = threads_.emplace(threads_.end());
  try {
    *self = std::thread([this, self] { serve(self); });
    ++idle_;
  } catch (const std::system_error&) {
    threads_.erase(self);  // the job waits for a thread that exists, or for the next attempt
  }
}

void ThreadPool::serve(std::list<std::thread>::iterator self) {
  pthread_setname_np(pthread_self(), name_);
  own_pool = this;
  std::unique_lock lock(mutex_);
  const auto has_news = [&] { return jobs_.size() != 0 || stopping_; };
  while (wake_.wait_for(lock, std::chrono::seconds(2), has_news) && jobs_.size() != 0) {
    Job& job = jobs_.pop();
    --idle_;
    grow();
    lock.unlock();
    std::optional<CoreMap::Presence> presence;
    if (map_ != nullptr) {
      presence.emplace(*map_).settle();
    }
    job.run(job);
    lock.lock();
    ++idle_;
  }
  --idle_;
  std::thread earlier = std::exchange(ended_, std::move(*self));
  threads_.erase(self);
  if (stopping_) {
    wake_.notify_all();
  }
  lock.unlock();
  if (earlier.joinable()) {
    earlier.join();
  }
}

void ThreadPool::stop() {
  std::unique_lock lock(mutex_);
  stopping_ = true;
  wake_.notify_all();
  wake_.wait(lock, [&] { return threads_.empty(); });
  std::thread last = std::move(ended_);
  lock.unlock();
  if (last.joinable()) {
    last.join();
  }
}

}  // namespace ceria::detail
