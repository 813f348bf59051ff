#pragma once

#include <ceria/stats.hpp>

#include <chrono>
#include <cstdint>
#include <mutex>
#include <string>

namespace examples {

/// Says on standard error where the tasks ran, in one line such as
/// "ran on: CPU (3 tasks), opencl:0 NVIDIA H100 (5 tasks); kernels: 0 compiled, 1 from the cache".
void report_processors(const ceria::Stats& stats);

/// A progress bar on standard error. It shows only on a terminal, once the work has taken a
/// second, and is wiped by the destructor.
class Progress {
 public:
  /// A `total` of 0 means that it is unknown: the amount done is shown instead of a bar.
  Progress(std::string label, std::uint64_t total);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// Adds to the amount done. Any thread may call it.
  void advance(std::uint64_t amount);

 private:
  using Clock = std::chrono::steady_clock;

  const std::string label_;
  const std::uint64_t total_;
  const bool terminal_;

  std::mutex mutex_;  // guards the members below
  std::uint64_t done_ = 0;
  Clock::time_point next_drawing_;
  bool drawn_ = false;
};

}  // namespace examples
