#pragma once

#include "TaskManager/device/verdicts.hpp"

namespace ceria::detail {

/// Finds one `Cut` that suits every implementation that may run a task. Each step returns why the
/// task cannot be cut, or else an empty string.
class CutPlanner {
 public:
  /// `recorded` is as for `plan_cut`.
  CutPlanner(Work& work, std::span<const Argument> recorded) : work_(work), recorded_(recorded) {}

  std::string add_function(const Variant& variant);
  std::string add_file(const Variant& variant, const DeviceInfo& device);
  /// Gives the task its cut, unless finding that takes more than so many steps.
  std::string finish(std::int64_t most_steps);

  /// What the verdict has cost.
  [[nodiscard]] std::int64_t steps() const { return verdict_ ? verdict_->steps : 0; }

  /// Gives a task that is indeed to be cut the group that was chosen for it, if one was.
  void fix_group();

 private:
  using Partitions = std::vector<Partition>;

  [[nodiscard]] std::size_t granule() const;
  /// Calls `visit` with the indices of the argument and of the array, for each buffer that the
  /// kernel itself touches, and returns the first objection.
  template <class Visit>
  [[nodiscard]] std::string for_each_use(Visit visit) const;
  /// A function is taken at its word, so a file beside it must keep to the same bytes.
  [[nodiscard]] std::string compare(const Partitions& declared) const;
  [[nodiscard]] std::string follow_facts(Partitions& partitions) const;

  Work& work_;
  std::span<const Argument> recorded_;
  bool trusts_ = false;            ///< a function may run a piece
  const Variant* file_ = nullptr;  ///< the first
  std::optional<Range> chosen_group_;
  Setting setting_;
  std::shared_ptr<const Verdict> verdict_;
};

}  // namespace ceria::detail
