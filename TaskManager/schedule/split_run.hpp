#pragma once

#include "TaskManager/schedule/share_plan.hpp"
#include "TaskManager/task/node.hpp"

#include <mutex>
#include <vector>

namespace ceria::detail {

/// One split task while it runs: hands out pieces, a few at a time for each processor. Each piece
/// holds the whole task until it is released, and keeps it from being done until it is done.
class SplitRun final : public Observer {
 public:
  void begin(Node& whole, const SharePlan& plan);

  /// Tells the cost model what the pieces took. The whole task is done.
  void report(KernelCost& cost);

  Node& owner() override { return *whole_; }
  void on_released(Node& piece, bool ending_job) override;
  void on_done(Node& piece, bool ending_job) override;

 private:
  struct Lane {
    Share share;  ///< its window is what is not handed out yet
    std::size_t smallest = 1;
    std::size_t largest = 1;
    std::size_t window = 1;  ///< pieces in flight
    std::size_t in_flight = 0;
    std::size_t claimed = 0;  ///< indices
    std::size_t finished = 0;
    std::size_t timed = 0;
    double time = 0;
  };

  [[nodiscard]] Lane make_lane(const Share& share) const;
  [[nodiscard]] double rate(const Lane& lane, double elapsed) const;
  void steal(Lane& thief, double elapsed);
  Node& cut_piece(Lane& lane, double elapsed);
  /// Hands out what the lanes have room for. Unlocks.
  void refill(std::unique_lock<std::mutex>& lock);

  Node* whole_ = nullptr;
  bool stealing_ = false;
  bool timed_ = false;
  double expected_ = 0;
  std::int64_t begun_ = 0;
  std::mutex mutex_;  ///< guards all below
  std::vector<Lane> lanes_;
  bool reserves_core_ = false;  ///< for the driver, whose threads would wait behind the workers
  bool holding_ = false;        ///< not everything is handed out
  std::vector<Window> unsent_;  ///< released on devices, and not yet asked to come home
  std::vector<NodePtr> pieces_;
  std::vector<Node*> spare_;
};

}  // namespace ceria::detail
