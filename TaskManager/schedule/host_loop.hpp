#pragma once

#include "TaskManager/task/node.hpp"

#include <atomic>
#include <cstddef>
#include <vector>

namespace ceria::detail {

/// Runs one node's range on many workers. Each lane gets the same stretch every time, whose data
/// its cache still holds, and takes shrinking parts of that and then of the others' stretches.
/// A helper may turn up after the loop has ended, or during the node's next one: it reads the
/// plan only once it has claimed a part.
class HostLoop {
 public:
  explicit HostLoop(Node& node);

  /// Starts the loop and works on it; whoever finishes last ends the node. False, without doing
  /// anything, if the node is better run as a single call.
  static bool share_out(Node& node);

  /// How many workers could work on `node` at once.
  static std::size_t width(const Node& node);

 private:
  /// How the range is cut: into `units` of `unit` indices along one dimension.
  struct Plan {
    bool as_pieces = false;  ///< each part is a piece of its own, rather than a block
    std::size_t dimension = 0;
    std::size_t unit = 1;
    std::size_t units = 1;
  };

  struct alignas(std::uint64_t) Units {
    std::uint32_t begin = 0;
    std::uint32_t end = 0;

    [[nodiscard]] std::size_t size() const { return end - begin; }
  };

  /// One lane's share, and the job that calls a helper in for it.
  struct alignas(cache_line) Stretch : Job {
    HostLoop* loop = nullptr;
    std::atomic<Units> left{Units{}};
    std::atomic<bool> queued{false};
  };

  static Plan plan_for(const Node& node);
  void begin(const Plan& plan);
  std::size_t start_alone(bool on_trust);
  void deal(std::size_t own, std::size_t first, std::size_t smallest);
  bool claim(Stretch& stretch, bool own, Window& units);
  bool claim_any(std::size_t lane, std::size_t& source, Window& units);
  void recruit(std::size_t lane);
  void call(Window units);
  void work(std::size_t lane, bool learn = false);

  Node& node_;
  std::vector<Stretch> stretches_;
  Plan plan_;
  std::int64_t begun_ = 0;
  std::uint64_t key_ = 0;
  std::size_t lanes_ = 1;       ///< that take jobs
  std::size_t first_lane_ = 0;  ///< where the loop began
  std::size_t used_ = 1;        ///< lanes that have a stretch, counted from that one
  std::atomic<std::size_t> smallest_{1};
  alignas(cache_line) std::atomic<std::size_t> unfinished_{0};
};

}  // namespace ceria::detail
