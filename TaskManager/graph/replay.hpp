#pragma once

#include "TaskManager/graph/recording.hpp"

namespace ceria::detail {

/// A node that stands for some rounds of a recording, and runs them when it is ready.
class Replay : public Node {
 public:
  explicit Replay(Context& owner);

  [[nodiscard]] std::string label() const final { return "replay"; }

 protected:
  /// `reuse` says how many such replays are likely to come in a row.
  void aim(Recording& recording, std::size_t rounds, std::size_t reuse, ParamValues params);
  void dispatch(Handover handover) override;
  /// Its last round is released, or is not to run.
  virtual void end_rounds() noexcept {}

  Recording* recording_ = nullptr;

 private:
  void begin() noexcept;
  void run_next() noexcept;
  void run_rounds();

  ParamValues params_;
  std::size_t rounds_left_ = 0;
  std::size_t expected_ = 1;
  std::uint64_t traced_ = 0;
  int probes_left_ = 0;
  bool skipped_ = false;
};

/// Submits one node that stands for `count` rounds of the recording.
Task submit_replay(Recording& recording, std::size_t count);

}  // namespace ceria::detail
