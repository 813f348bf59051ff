#pragma once

#include "TaskManager/base/scratch.hpp"
#include "TaskManager/run/prepare.hpp"
#include "TaskManager/run/tail.hpp"

/// The kinds of node that a submission becomes.
namespace ceria::detail {

/// A callable for one worker, with no options: the most common task, and the cheapest.
class PlainTask final : public Node {
 public:
  explicit PlainTask(Data& data);
  void take(const Preparation& preparation) {
    closure_ = nullptr;
    std::byte* room = room_.take(preparation.bytes, preparation.alignment);
    set_accesses(preparation.fill_in_plain(room, context));
    type_ = preparation.closure_type();
    closure_ = room;
  }

  [[nodiscard]] std::string label() const override { return "task"; }
  void abandon() noexcept override;

 private:
  void dispatch(Handover handover) override;
  void spoil_outputs() noexcept override { data_.directory.spoil(accesses(), failure()); }
  void run_here() noexcept;

  Data& data_;
  const ClosureType* type_ = nullptr;
  void* closure_ = nullptr;
  Scratch<240> room_;  ///< for the closure and the accesses
};
static_assert(sizeof(PlainTask) <= 512);

/// Any other task.
class SubmittedTask final : public TaskNode {
 public:
  using TaskNode::TaskNode;
  Work& take(const Preparation& preparation);

  void abandon() noexcept override;

 private:
  void end_on_host(bool ran) noexcept override;
  void wind_up() noexcept override;
  void reset(bool all) noexcept override;

  Work own_;
  Scratch<496> room_;
};
static_assert(sizeof(SubmittedTask) <= 1216);

class SubmittedTail final : public Tail {
 public:
  using Tail::Tail;

  std::vector<DataAccess> own;
  Ballast ballast;  ///< its task's totals

 private:
  void wind_up() noexcept override { ballast.drop(scheduler_.data.order); }
};
static_assert(sizeof(SubmittedTail) <= 512);

}  // namespace ceria::detail
