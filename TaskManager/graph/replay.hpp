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
  void aim(Recording& recording, const Rounds& rounds, std::size_t reuse, ParamValues params);
  void dispatch(Handover handover) override;
  /// Its last round is released, or is not to run.
  virtual void end_rounds() noexcept {}

  Recording* recording_ = nullptr;

 private:
  /// Holds the next round back while the flag comes home.
  struct Look final : Latch {
    explicit Look(Replay& owner) : replay(owner) {}
    void hold() noexcept override { ++holds; }
    void let_go() noexcept override;

    Replay& replay;
    std::atomic<std::uint32_t> holds{0};
  };

  static void go_on(Node& owner);
  void begin() noexcept;
  void run_next() noexcept;
  bool run_rounds();
  bool look_at_flag();

  ParamValues params_;
  Rounds left_;
  Look look_{*this};
  std::size_t expected_ = 1;
  std::uint64_t traced_ = 0;
  int probes_left_ = 0;
  bool skipped_ = false;
  bool on_device_ = false;  ///< a device has been given all the rounds that are left
  bool declined_ = false;   ///< and has given them back
};

/// Submits one node that stands for some rounds of the recording.
Task submit_replay(Recording& recording, const Rounds& rounds);

}  // namespace ceria::detail
