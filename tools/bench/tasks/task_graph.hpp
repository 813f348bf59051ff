#pragma once

// The work that every runtime is given, after Task Bench (Slaughter et al., SC20).

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace bench::tasks {

/// Which points of the step before a point depends on.
enum class Pattern { trivial, chain, stencil, fft, all };

/// A task's output: which task of which run wrote it.
struct alignas(64) Cell {
  std::uint64_t tag = 0;
};

/// Keeps a core busy for `count` dependent multiplications.
void spin(std::uint64_t count);

/// `width` points by `steps` steps. Each task has a cell of its own, so the runtimes that infer
/// edges from data find exactly the edges that the others are told.
class TaskGraph {
 public:
  static constexpr int max_width = 16;

  TaskGraph(Pattern pattern, int points, int step_count);

  const int width;
  const int steps;

  [[nodiscard]] int size() const { return width * steps; }
  [[nodiscard]] int index(int step, int point) const { return step * width + point; }

  /// The points of the step before that this task reads, in rising order.
  [[nodiscard]] std::span<const int> inputs(int step, int point) const {
    return step == 0 ? std::span<const int>() : inputs_[index(step % period_, point)];
  }

  /// Calls `visit(step, point)` for each task, in the order of submission.
  template <class Visit>
  void for_each(Visit visit) const {
    for (int step = 0; step < steps; ++step) {
      for (int point = 0; point < width; ++point) {
        visit(step, point);
      }
    }
  }

  /// Starts a run whose tasks spin for `count`. Outputs of earlier runs become wrong.
  void begin_run(std::uint64_t count);

  /// One task: checks the cells `from`, spins, and writes `to`.
  void execute(int step, int point, std::span<const Cell* const> from, Cell& to);

  /// The same on the graph's own cells, for runtimes that do not hold data.
  void execute(int step, int point);
  [[nodiscard]] Cell* cells() { return cells_.data(); }

  /// Throws unless every task saw the right inputs, and those without successors have run.
  template <class ReadCell>
  void verify(ReadCell read) const {
    bool right = !wrong_;
    for (int i = pattern_ == Pattern::trivial ? 0 : size() - width; i < size(); ++i) {
      right = right && read(i).tag == first_tag_ + i;
    }
    require_right(right);
  }

 private:
  static void require_right(bool right);

  Pattern pattern_;
  int period_ = 1;
  std::vector<std::vector<int>> inputs_;  ///< for each point of `period_` steps
  std::vector<Cell> cells_;
  std::uint64_t first_tag_ = 1;
  std::uint64_t spin_count_ = 0;
  std::atomic<bool> wrong_ = false;
};

}  // namespace bench::tasks
