#pragma once

#include "Cpu/job_queues.hpp"

#include <ceria/detail/thread.hpp>

#include <condition_variable>
#include <cstddef>
#include <list>
#include <mutex>
#include <vector>

namespace ceria::detail {

/// Plain threads that are started when a job finds none free, and end after a while without one.
class ThreadPool {
 public:
  /// The threads use the cores of `map`. With `enters_map`, each is counted there during a job.
  ThreadPool(const char* name, std::size_t limit, CoreMap& map, bool enters_map)
      : name_(name), map_(map), enters_map_(enters_map), limit_(limit) {}
  ~ThreadPool() { stop(); }

  [[nodiscard]] const char* name() const { return name_; }

  /// False if the job needs a new thread and none can be started. It is not queued then.
  [[nodiscard]] bool post(Job& job);

  /// The pool that the calling thread belongs to, if any.
  static ThreadPool* current();
  /// Lets one more thread run while the caller sleeps, or one less again.
  void count_blocked(int change);

  /// Whether jobs wait because every thread has one.
  bool has_backlog();
  std::vector<pid_t> thread_ids();
  std::uint64_t finished();
  /// Starts a few more threads for the backlog. Gives up a job for each that cannot be started.
  JobList exceed_limit();

  /// Runs what is queued, and joins the threads.
  void stop();

 private:
  struct Member {
    Thread thread;
    pid_t id = 0;
  };

  void grow();
  bool add_thread();
  void serve(std::list<Member>::iterator self);

  const char* const name_;
  CoreMap& map_;
  const bool enters_map_;
  std::mutex mutex_;  ///< guards all below
  std::condition_variable wake_;
  std::size_t limit_;
  JobHeap jobs_;
  std::list<Member> members_;
  Thread ended_;  ///< joined by the next thread that ends
  std::size_t idle_ = 0;
  std::uint64_t finished_ = 0;
  bool stopping_ = false;
};

}  // namespace ceria::detail
