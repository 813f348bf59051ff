#pragma once

#include "TaskManager/run/launch.hpp"

#include <mutex>
#include <vector>

namespace ceria::detail {

/// One split task while it runs: hands out pieces, a few at a time for each processor. Each piece
/// holds the whole task until it is released, and keeps it from being done until it is done.
class SplitRun final : public Observer {
 public:
  /// `wanted_home` has a bit for each access whose pieces are to go home as they are issued.
  SplitRun(Launch& whole, const SharePlan& plan, bool timed,
           const std::atomic<std::uint64_t>& wanted_home);

  /// The whole task has started. This may be destroyed before the call returns.
  void begin() noexcept;

  /// Tells the cost model what the pieces took. The whole task is done.
  void report(KernelCost& cost, double size);

  Node& owner() override { return whole_; }
  void on_released(Node& piece, bool ending_job) override;
  void on_done(Node& piece, bool ending_job) override;
  std::uint64_t trace_number(const Node& /*piece*/) override { return whole_.trace_number(); }

 private:
  class Piece;

  /// One processor's pieces.
  struct Feed {
    Share share;  ///< its window is what is not handed out yet
    std::size_t smallest = 1;
    std::size_t largest = 1;
    std::size_t depth = 1;  ///< pieces in flight
    std::size_t in_flight = 0;
    std::size_t claimed = 0;  ///< indices
    std::size_t finished = 0;
    std::size_t timed = 0;
    double time = 0;
  };

  [[nodiscard]] Feed make_feed(const Share& share) const;
  [[nodiscard]] double rate(const Feed& feed, double elapsed) const;
  void steal(Feed& thief, double elapsed);
  Launch& cut_piece(Feed& feed, double elapsed);
  /// Hands out what the feeds have room for. Unlocks.
  void refill(std::unique_lock<std::mutex>& lock) noexcept;

  Launch& whole_;
  const Work& work_;
  const std::atomic<std::uint64_t>& wanted_home_;
  const bool stealing_;
  const bool timed_;
  const double expected_;
  const std::int64_t begun_;
  std::mutex mutex_;  ///< guards all below
  std::vector<Feed> feeds_;
  bool reserves_core_ = false;  ///< for the driver, whose threads would wait behind the workers
  bool holding_ = true;         ///< not everything is handed out
  /// What devices write, by the index of its access, and is not yet asked to come home.
  std::vector<std::pair<std::size_t, Span>> unsent_;
  std::vector<NodePtr<Launch>> pieces_;
  std::vector<Launch*> spare_;
};

}  // namespace ceria::detail
