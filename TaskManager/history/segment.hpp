#pragma once

#include "TaskManager/base/small_vector.hpp"
#include "TaskManager/node/node.hpp"
#include "TaskManager/region/span.hpp"

#include <cstdint>

namespace ceria::detail {

/// What stands in a history for a recorded task, which has no node.
struct Vertex {
  std::uint64_t id = 0;

  bool may_be_joined = true;

  static bool finished_with_data() { return false; }
  [[nodiscard]] bool joinable() const { return may_be_joined; }
};

/// A member of a history as it was: a recycled node has another id.
template <class Member>
struct HistoryUser {
  Member* node = nullptr;
  std::uint64_t id = 0;

  [[nodiscard]] bool current() const { return node != nullptr && node->id == id; }
  [[nodiscard]] bool unfinished() const { return current() && !node->finished_with_data(); }
  friend bool operator==(const HistoryUser&, const HistoryUser&) = default;
};

/// Bytes that share their users.
template <class Member>
struct HistorySegment {
  Span span;
  HistoryUser<Member> writer;
  SmallVector<HistoryUser<Member>, 3> readers;
  std::uint32_t prune_at = 8;
  std::uint16_t lane = Job::any_lane;
  std::uint16_t streak = 0;         ///< uses in a row by tasks that may run on a device
  std::uint16_t last_streak = 0;    ///< how long the run before was
  HistorySegment** hint = nullptr;  ///< where a buffer remembers it

  void end_streak() {
    if (streak != 0) {
      last_streak = std::exchange(streak, 0);
    }
  }
};

}  // namespace ceria::detail
