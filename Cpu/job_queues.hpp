#pragma once

#include "TaskManager/base/persist.hpp"
#include "TaskManager/exec/executor.hpp"

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <queue>
#include <utility>
#include <vector>

/// Containers of jobs. Their owners lock all but `JobStack`.
namespace ceria::detail {

/// First in, first out, through the jobs' own links.
struct JobList {
  Job* head = nullptr;
  Job* tail = nullptr;
  std::size_t size = 0;

  /// The jobs of a stack, oldest first.
  static JobList from_stack(Job* top) {
    JobList list{nullptr, top};
    for (; top != nullptr; ++list.size) {
      Job* below = std::exchange(top->link, list.head);
      list.head = std::exchange(top, below);
    }
    return list;
  }

  void append(JobList other) {
    if (other.size != 0) {
      (size != 0 ? tail->link : head) = other.head;
      tail = other.tail;
      size += other.size;
    }
  }

  /// Removes the first `count`, of which there are at least one and no more than `size`.
  JobList take(std::size_t count) {
    JobList front{head, head, count};
    for (std::size_t taken = 1; taken < count; ++taken) {
      front.tail = front.tail->link;
    }
    size -= count;
    head = size != 0 ? front.tail->link : nullptr;
    return front;
  }
};

/// Any thread adds a job, or takes all of them, without a lock.
class JobStack {
 public:
  /// Returns whether it was empty.
  bool push(Job& job) {
    Job* top = nullptr;
    do {
      job.link = top;
    } while (!top_.compare_exchange_weak(top, &job));
    return top == nullptr;
  }

  [[nodiscard]] bool empty() const { return top_.load() == nullptr; }
  JobList take_all() { return empty() ? JobList{} : JobList::from_stack(top_.exchange(nullptr)); }

 private:
  std::atomic<Job*> top_{nullptr};
};

/// Highest priority first, then first in.
class JobHeap {
 public:
  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  [[nodiscard]] int top_priority() const { return entries_.top().priority; }

  void push(Job& job) { entries_.push({job.priority, --rank_, &job}); }

  Job& pop() {
    Job& job = *entries_.top().job;
    entries_.pop();
    return job;
  }

 private:
  struct Entry {
    int priority;
    std::int64_t rank;
    Job* job;

    bool operator<(const Entry& other) const {
      return std::pair(priority, rank) < std::pair(other.priority, other.rank);
    }
  };

  std::priority_queue<Entry, Sure<std::vector, Entry>> entries_;
  std::int64_t rank_ = 0;
};

}  // namespace ceria::detail
