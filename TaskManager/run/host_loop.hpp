#pragma once

#include "TaskManager/cost/loop_memory.hpp"
#include "TaskManager/device/pieces.hpp"
#include "TaskManager/node/node.hpp"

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
  /// What the loop is of.
  class Body {
   public:
    virtual void call(Window window, const Block& block) noexcept = 0;
    /// All calls have returned. If they were timed, they took `busy` nanoseconds in all.
    virtual void end_calls(std::int64_t busy) noexcept = 0;

   protected:
    ~Body() = default;
  };
  struct Run {
    const Work* work = nullptr;
    Window window;
    bool timed = false;
    bool is_piece = false;
  };

  HostLoop(Node& node, Body& body, LoopMemory& memory);

  /// How many workers could work on this at once. With one, it is better run as a single call.
  static std::size_t width(const Work& work, Window window, std::size_t workers);
  /// Starts the loop and works on it; whoever finishes last ends it.
  void begin(const Run& run);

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

  static Plan plan_for(const Work& work, Window window, std::size_t workers);
  std::size_t start_alone(bool on_trust);
  void deal(std::size_t own, std::size_t first, std::size_t smallest);
  bool claim(Stretch& stretch, bool own, Window& units);
  bool claim_any(std::size_t lane, std::size_t& source, Window& units);
  void recruit(std::size_t lane);
  [[nodiscard]] std::int64_t width() const;
  void call(Window units);
  void work(std::size_t lane, bool learn = false);

  Node& node_;
  Body& body_;
  LoopMemory& memory_;
  std::vector<Stretch> stretches_;
  Run run_;
  Plan plan_;
  std::int64_t begun_ = 0;
  std::uint64_t key_ = 0;
  std::size_t lanes_ = 1;       ///< that take jobs
  std::size_t first_lane_ = 0;  ///< where the loop began
  std::size_t used_ = 1;        ///< lanes that have a stretch, counted from that one
  std::atomic<std::size_t> smallest_{1};
  alignas(cache_line) std::atomic<std::size_t> unfinished_{0};
  std::atomic<std::int64_t> busy_{0};
};

}  // namespace ceria::detail
