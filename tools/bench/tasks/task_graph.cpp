#include "tasks/task_graph.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>

#include "harness/bench.hpp"

namespace bench::tasks {
namespace {

bool depends(Pattern pattern, int phase, int distance) {
  switch (pattern) {
    case Pattern::trivial:
      return false;
    case Pattern::chain:
      return distance == 0;
    case Pattern::stencil:
      return distance <= 1;
    case Pattern::fft:
      return distance == 0 || distance == 1 << phase;
    case Pattern::all:
      break;
  }
  return true;
}

}  // namespace

// Not inlined, so that every runtime and the measurement of the best rate run the same code.
[[gnu::noinline]] void spin(std::uint64_t count) {
  std::uint64_t value = 3;
  for (std::uint64_t i = 0; i < count; ++i) {
    value *= value;
    asm volatile("" : "+r"(value));
  }
}

TaskGraph::TaskGraph(Pattern pattern, int points, int step_count)
    : width(points), steps(step_count), pattern_(pattern), cells_(size()) {
  if (pattern == Pattern::fft) {
    period_ = std::max(1, static_cast<int>(std::bit_width(width - 1U)));
  }
  inputs_.resize(index(period_, 0));
  for (int phase = 0; phase < period_; ++phase) {
    for (int point = 0; point < width; ++point) {
      for (int other = 0; other < width; ++other) {
        if (depends(pattern, phase, std::abs(other - point))) {
          inputs_[index(phase, point)].push_back(other);
        }
      }
    }
  }
}

void TaskGraph::begin_run(std::uint64_t count) {
  spin_count_ = count;
  first_tag_ += size();
}

void TaskGraph::execute(int step, int point, std::span<const Cell* const> from, Cell& to) {
  const auto points = inputs(step, point);
  const auto written_by = [&](const Cell* cell, int other) {
    return cell->tag == first_tag_ + index(step - 1, other);
  };
  if (!std::equal(from.begin(), from.end(), points.begin(), points.end(), written_by)) {
    wrong_ = true;
  }
  spin(spin_count_);
  to.tag = first_tag_ + index(step, point);
}

void TaskGraph::execute(int step, int point) {
  std::array<const Cell*, max_width> from;
  std::size_t count = 0;
  for (const int other : inputs(step, point)) {
    from[count++] = &cells_[index(step - 1, other)];
  }
  execute(step, point, {from.data(), count}, cells_[index(step, point)]);
}

void TaskGraph::require_right(bool right) {
  require(right, "a task ran before its inputs were written, or did not run");
}

}  // namespace bench::tasks
