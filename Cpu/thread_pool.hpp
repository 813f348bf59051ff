#pragma once

#include "Cpu/job_queues.hpp"

#include <condition_variable>
#include <cstddef>
#include <list>
#include <mutex>
#include <thread>

namespace ceria::detail {

/// Plain threads that are started when a job finds none free, and end after a while without one.
class ThreadPool {
 public:
  /// With a `map`, a thread is entered there while it runs a job.
  ThreadPool(const char* name, std::size_t limit, CoreMap* map = nullptr)
      : name_(name), map_(map), limit_(limit) {}
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool() { stop(); }

  void post(Job& job);

  /// The pool that the calling thread belongs to, if any.
  static ThreadPool* current();
  /// Lets one more thread run while the caller sleeps, or one less again.
  void count_blocked(int change);

  /// Runs what is queued, and joins the threads.
  void stop();

 private:
  void grow();
  void serve(std::list<std::thread>::iterator self);

  const char* const name_;
  CoreMap* const map_;
  std::mutex mutex_;  ///< guards all below
  std::condition_variable wake_;
  std::size_t limit_;
  JobHeap jobs_;
  std::list<std::thread> threads_;
  std::thread ended_;  ///< joined by the next thread that ends
  std::size_t idle_ = 0;
  bool stopping_ = false;
};

}  // namespace ceria::detail
