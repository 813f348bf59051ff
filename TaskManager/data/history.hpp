#pragma once

#include "TaskManager/data/interval_map.hpp"
#include "TaskManager/support/small_vector.hpp"
#include "TaskManager/task/node.hpp"

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

namespace ceria::detail {

class Admission;

/// Who last wrote each byte, and who has read it since. Its owner's lock guards it.
class History {
 public:
  /// A node as it was: a recycled node has another id.
  struct User {
    Node* node = nullptr;
    std::uint64_t id = 0;

    [[nodiscard]] bool current() const { return node != nullptr && node->id == id; }
    [[nodiscard]] bool unfinished() const { return current() && !node->done(); }
    friend bool operator==(const User&, const User&) = default;
  };

  /// Bytes that share their users.
  struct Segment {
    Span span;
    User writer;
    SmallVector<User, 3> readers;
    std::uint32_t prune_at = 8;
    std::uint16_t lane = Job::any_lane;
    std::uint16_t streak = 0;       ///< uses in a row by tasks that may run on a device
    std::uint16_t last_streak = 0;  ///< how long the run before was

    Segment** hint = nullptr;  ///< where a buffer remembers it

    void end_streak() {
      if (streak != 0) {
        last_streak = std::exchange(streak, 0);
      }
    }
  };

  /// What `add` found.
  struct Findings {
    std::uint16_t lane = Job::any_lane;  ///< of the bytes, if they are written
    std::uint32_t reuse = 1;  ///< how often a device may expect to use them before the host does
    bool streak_began = false;
  };

  /// How a use bears on streaks.
  enum class Place : std::uint8_t { host, anywhere, neither };

  /// The node being entered, and what makes joins for it. Without an admission none are made.
  struct Entrant {
    User user;
    Admission* admission;
  };

  /// Enters one use of `span`, and calls `depend(Node&)` for each node that it must follow.
  /// `hint` is null, or saves the look-up for later uses of the same span until that is erased.
  template <class Depend>
  Findings add(Span span, bool write, Place place, User user, Depend depend,
               Segment** hint = nullptr, Admission* admission = nullptr) {
    Findings findings;
    Segment* exact = hint != nullptr ? *hint : nullptr;
    if (exact == nullptr || exact->span != span) {
      const auto found = by_begin_.find(span.begin);
      exact = found != by_begin_.end() && found->second->span == span ? found->second : nullptr;
      if (exact != nullptr && hint != nullptr) {
        (*hint = exact)->hint = hint;
      }
    }
    if (exact != nullptr) [[likely]] {
      use(*exact, write, place, user, findings, depend);
      return findings;
    }
    const Entrant entrant{user, admission};
    if (write) {
      end_wide_reads(span, entrant);
    } else if (Segment* wide = wide_read(span, entrant)) {
      use(*wide, false, place, user, findings, depend);
      return findings;
    }
    while (!span.empty()) {
      Span single = span;
      if (Segment* tile = write || tiles_.empty() ? nullptr : first_tile(span, entrant)) {
        single.end = tile->span.begin;
        span.begin = tile->span.end;
        use(*tile, false, place, user, findings, depend);
      } else {
        span.begin = span.end;
      }
      if (!single.empty()) {
        auto segment = cover(single, entrant);
        for (; segment != segments_.end() && segment->first < single.end; ++segment) {
          use(segment->second, write, place, user, findings, depend);
        }
        coalesce(single, write, entrant);
      }
    }
    return findings;
  }

  /// Calls `visit(Segment&)` for each segment that overlaps `span`.
  template <class Visit>
  void for_each(Span span, Visit visit) {
    segments_.for_each(span, visit);
  }

  /// The unfinished nodes that a use of `span` would follow.
  void collect_conflicts(Span span, bool write, std::vector<Node*>& nodes);

  /// Moves the readers of the wide reads and tiles that overlap `span` to the segments.
  void end_wide_reads(Span span, Entrant entrant);

  void erase(Span span);

 private:
  using Map = IntervalMap<Segment>;

  template <class Depend>
  void use(Segment& segment, bool write, Place place, User user, Findings& findings,
           Depend& depend) {
    if (segment.writer.current()) {
      depend(*segment.writer.node);
    }
    if (write) {
      for (const User& reader : segment.readers) {
        if (reader.current()) {
          depend(*reader.node);
        }
      }
      segment.readers.clear();
      segment.writer = user;
      if (segment.lane == Job::any_lane) {
        segment.lane = next_lane_++ % 0x8000;
      }
      findings.lane = segment.lane;
    } else {
      if (segment.readers.size() >= segment.prune_at) {
        prune(segment);
      }
      segment.readers.push_back(user);
    }
    if (place == Place::anywhere) {
      findings.streak_began |= segment.streak == 0;
      segment.streak += segment.streak < 0xffff ? 1 : 0;
      findings.reuse =
          std::max<std::uint32_t>({findings.reuse, segment.streak, segment.last_streak});
    } else if (place == Place::host) {
      segment.end_streak();
    }
  }

  static void prune(Segment& segment);
  Map::iterator remove(Map::iterator segment);
  /// Lets `add` find a segment at once, unless a wide read or a tile overlaps it.
  void index(Segment& segment);
  void unindex(Segment& segment);
  static void join_readers(Segment& segment, Entrant entrant);
  /// The record for a read of `span`, if it has one or now deserves one.
  Segment* wide_read(Span span, Entrant entrant);
  void end_wide_read(std::size_t position, Entrant entrant);
  /// A record for the readers of all of `span`, unless the entrant itself writes there.
  std::optional<Segment> make_record(Span span, Entrant entrant);
  /// Hands the readers of a record that has been taken out to its segments.
  void dissolve(Segment record, Entrant entrant);
  /// The first tile that lies wholly in `span`, if the entrant may use tiles.
  Segment* first_tile(Span span, Entrant entrant);
  void make_tiles(Span span, Entrant entrant);
  void end_tiles(Span span, Entrant entrant);
  void cut(std::uintptr_t address, Entrant entrant);
  /// Makes `span` a whole number of segments, and returns the first.
  Map::iterator cover(Span span, Entrant entrant);
  /// Joins segments that agree, and tiles a long stretch of those that have many readers.
  void coalesce(Span span, bool written, Entrant entrant);
  void drop_idle_segments();

  Map segments_;
  std::unordered_map<std::uintptr_t, Segment*> by_begin_;
  /// Spans of many segments that many tasks read whole. Each has a join of the segments' writers
  /// as its writer, and lasts until one of its bytes is written. The segments keep their own
  /// writers, so a use of a part follows no more than it must; they are left out of `by_begin_`.
  std::vector<Segment> wide_reads_;
  /// Records of the same kind for runs of segments, where many different wide spans are read. A
  /// read uses the tiles that it covers, and single segments only at its ends.
  Map tiles_;
  std::size_t drop_at_ = 0;
  std::uint16_t next_lane_ = 0;
};

}  // namespace ceria::detail
