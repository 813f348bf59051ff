#pragma once

// The kernels that the algorithms are made of, and how one is submitted.

#include "TaskManager/algorithms/tuning.hpp"

#include <ceria/task_manager.hpp>

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

namespace ceria::algorithms {

constexpr std::size_t divide_up(std::size_t count, std::size_t unit) {
  return (count + unit - 1) / unit;
}

/// One kernel, for one choice of types.
struct Step {
  const char* file;  ///< its text, which follows that of group.cl
  const char* entry;
  std::string types;  ///< tells apart the steps of one entry
  std::vector<Define> defines;
};

/// The groups that one call of a CPU implementation stands for: those that start in its block.
struct Groups {
  explicit Groups(const Block& block)
      : begin(divide_up(block.begin[0], tuning::group)),
        end(divide_up(block.end[0], tuning::group)) {}

  std::size_t begin;
  std::size_t end;
};

/// Submits the steps of one algorithm.
class Submitter {
 public:
  Submitter(TaskManager& manager, Target target) : manager_(manager), target_(target) {}

  /// Runs `groups` groups of a step. `on_cpu` is the same function whenever the step is the same.
  template <class OnCpu, class... Arguments>
  Task run(const Step& step, OnCpu on_cpu, std::size_t groups, Arguments&&... arguments) const {
    Kernel kernel = find(step);
    return manager_.create_task(kernel ? kernel : add(step, detail::make_implementation(on_cpu)))
        .on(target_)
        .iterate(groups * tuning::group, std::forward<Arguments>(arguments)...);
  }

  template <class T>
  [[nodiscard]] Buffer<T> scratch(std::size_t count) const {
    return manager_.allocate<T>(count, Usage::scratch);
  }

 private:
  [[nodiscard]] bool may_use_device() const;
  [[nodiscard]] std::string name_of(const Step& step) const;
  /// Empty if the manager does not have it yet.
  [[nodiscard]] Kernel find(const Step& step) const;
  [[nodiscard]] Kernel add(const Step& step, detail::HostImplementation on_cpu) const;

  TaskManager& manager_;
  Target target_;
};

}  // namespace ceria::algorithms
