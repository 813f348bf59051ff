#pragma once

#include "TaskManager/task/node.hpp"

#include <atomic>
#include <cstddef>
#include <vector>

namespace ceria::detail {

/// Runs one node's range on many workers, each taking a shrinking part of what is left.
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

  struct Helper : Job {
    HostLoop* loop = nullptr;
    std::atomic<bool> queued{false};
  };

  static Plan plan_for(const Node& node);
  bool claim(Window& units);
  void recruit();
  void call(Window units);
  void work();
  std::size_t start_alone();

  Node& node_;
  std::vector<Helper> helpers_;
  Plan plan_;
  std::int64_t begun_ = 0;
  std::size_t parts_ = 1;  ///< at most
  std::atomic<std::size_t> smallest_{1};
  alignas(cache_line) std::atomic<std::size_t> unclaimed_{0};
  std::atomic<std::size_t> unfinished_{0};
  std::atomic<std::size_t> recruited_{0};
};

}  // namespace ceria::detail
