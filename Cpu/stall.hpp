#pragma once

#include "TaskManager/base/clock.hpp"
#include "TaskManager/base/tuning.hpp"

#include <algorithm>
#include <fstream>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>

namespace ceria::detail {

/// Tells, from a look now and then, when jobs are waiting for threads that all sleep.
class Stall {
 public:
  /// Jobs are waiting for `threads`, which have `finished` so many in all. Returns whether it is
  /// time to add threads: after `tuning::stalled_workers`, and ever sooner while those that were
  /// added fall asleep too.
  bool look(std::span<const pid_t> threads, std::uint64_t finished) {
    const std::int64_t time = now();
    if (std::exchange(finished_, finished) != finished || !all_asleep(threads) || since_ == 0) {
      since_ = time;
      rounds_ /= 2;
      return false;
    }
    if (time - std::max(since_, last_round_) < patience()) {
      return false;
    }
    last_round_ = time;
    ++rounds_;
    return true;
  }

  /// No job is waiting, or a thread is about to take one.
  void clear() {
    since_ = 0;
    rounds_ /= 2;
  }

  /// For how long the threads have slept and finished nothing.
  [[nodiscard]] std::int64_t duration() const { return since_ != 0 ? now() - since_ : 0; }

  /// When to look again.
  [[nodiscard]] std::int64_t next_look() const { return std::min(tuning::watch_every, patience()); }

 private:
  /// A thread that waits for a core or for the disk is not asleep: it will go on by itself.
  static bool is_asleep(pid_t thread) {
    std::string line;  // such as "812 (ceria-worker) S 790 ..."
    std::getline(std::ifstream("/proc/self/task/" + std::to_string(thread) + "/stat"), line);
    const std::size_t name_end = line.rfind(')');
    return name_end != std::string::npos && line.compare(name_end, 3, ") S") == 0;
  }

  /// A thread that polls between naps is caught awake now and then, and one that computes asleep.
  bool all_asleep(std::span<const pid_t> threads) {
    constexpr int best_score = 6;
    std::unordered_map<pid_t, int> scores;
    for (const pid_t thread : threads) {
      const int score = std::min(scores_[thread] + (is_asleep(thread) ? 1 : -2), best_score);
      if (score <= 0) {
        scores_.erase(thread);
        return false;
      }
      scores[thread] = score;
    }
    scores_.swap(scores);
    return true;
  }

  [[nodiscard]] std::int64_t patience() const {
    return std::max(tuning::stalled_workers / (1 + rounds_), tuning::millisecond);
  }

  std::unordered_map<pid_t, int> scores_;  ///< above 0 for a thread that is mostly found asleep
  std::uint64_t finished_ = 0;
  std::int64_t since_ = 0;
  std::int64_t last_round_ = 0;
  std::int64_t rounds_ = 0;  ///< in which threads were added to no avail
};

}  // namespace ceria::detail
