#pragma once

#include "TaskManager/history/segment.hpp"
#include "TaskManager/region/interval_map.hpp"

#include <cstdint>
#include <list>
#include <optional>
#include <unordered_map>
#include <vector>

namespace ceria::detail {

/// How a use bears on streaks.
enum class Place : std::uint8_t { host, anywhere, neither };

/// Makes joins for a history, so that one edge can stand for many.
template <class Member>
class JoinMaker {
 public:
  /// A member that follows the release of `members`, for `follower` and later ones to follow.
  /// Without a follower it replaces them in the history, so it is done only when they are.
  virtual HistoryUser<Member> join(const std::vector<HistoryUser<Member>>& members,
                                   const Member* follower) = 0;

 protected:
  ~JoinMaker() = default;
};

/// Who last wrote each byte, and who has read it since. A `Member` is a `Node` or a `Vertex`.
/// Its owner's lock guards it. If a call throws, it has left out edges of its own entrant only.
template <class Member>
class BasicHistory {
 public:
  using User = HistoryUser<Member>;
  using Segment = HistorySegment<Member>;

  /// What `add` found.
  struct Findings {
    std::uint16_t lane = Job::any_lane;  ///< of the bytes, if they are written
    std::uint16_t reuse = 1;  ///< how often a device may expect to use them before the host does
    bool streak_began = false;
  };

  /// The member being entered, and what makes joins for it. Without that none are made.
  struct Entrant {
    User user;
    JoinMaker<Member>* joins;
  };

  /// Enters one use of `span`, and calls `depend(Member&)` for each member that it must follow.
  /// `hint` is null, or saves the look-up for later uses of the same span until that is erased.
  template <class Depend>
  Findings add(Span span, bool write, Place place, User user, Depend depend,
               Segment** hint = nullptr, JoinMaker<Member>* joins = nullptr) {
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
    const Entrant entrant{user, joins};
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
  void collect_conflicts(Span span, bool write, std::vector<Member*>& members);

  /// An unfinished user of `span` that `wanted(const Member&)` accepts, a late one if possible.
  template <class Predicate>
  Member* find_user(Span span, Predicate wanted) {
    User found;
    visit_users(span, true, [&](const User& user) {
      const bool fits = wanted(*user.node);
      found = fits && user.id > found.id ? user : found;
      return !fits;
    });
    return found.node;
  }
  bool has_users(Span span) {
    return find_user(span, [](const Member&) { return true; }) != nullptr;
  }

  /// Moves the readers of the wide reads and tiles that overlap `span` to the segments.
  void end_wide_reads(Span span, Entrant entrant);

  void erase(Span span);

 private:
  using Map = IntervalMap<Segment>;
  using Records = std::list<Segment>;
  using Iterator = typename Map::iterator;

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
      findings.reuse = std::max({findings.reuse, segment.streak, segment.last_streak});
    } else if (place == Place::host) {
      segment.end_streak();
    }
  }

  /// Calls `visit(const User&)` for the unfinished users of each record that overlaps `span`, the
  /// latest first, until it returns false.
  template <class Visit>
  void visit_users(Span span, bool with_readers, Visit visit) {
    const auto visit_readers = [&](const Segment& record) {
      for (std::size_t index = with_readers ? record.readers.size() : 0; index-- > 0;) {
        if (record.readers[index].unfinished() && !visit(record.readers[index])) {
          return false;
        }
      }
      return true;
    };
    for_each(span, [&](const Segment& segment) {
      if (visit_readers(segment) && segment.writer.unfinished()) {
        visit(segment.writer);
      }
    });
    tiles_.for_each(span, visit_readers);
    for (const Segment& wide : wide_reads_) {
      if (wide.span.overlaps(span)) {
        visit_readers(wide);
      }
    }
  }

  static void prune(Segment& segment);
  Iterator remove(Iterator segment);
  /// Lets `add` find a segment at once, unless a wide read or a tile overlaps it.
  void index(Segment& segment);
  void unindex(Segment& segment);
  static void join_readers(Segment& segment, Entrant entrant);
  /// The record for a read of `span`, if it has one or now deserves one.
  Segment* wide_read(Span span, Entrant entrant);
  void end_wide_read(typename Records::iterator wide, Entrant entrant);
  /// A record for the readers of all of `span`, unless the entrant itself writes there.
  std::optional<Segment> make_record(Span span, Entrant entrant);
  /// Hands the readers of a record to its segments, and takes it out with `erase()`.
  template <class Erase>
  void dissolve(Segment record, Entrant entrant, Erase erase);
  /// The first tile that lies wholly in `span`, if the entrant may use tiles.
  Segment* first_tile(Span span, Entrant entrant);
  void make_tiles(Span span, Entrant entrant);
  void end_tiles(Span span, Entrant entrant);
  void cut(std::uintptr_t address, Entrant entrant);
  /// Makes `span` a whole number of segments, and returns the first.
  Iterator cover(Span span, Entrant entrant);
  /// Joins segments that agree, and tiles a long stretch of those that have many readers.
  void coalesce(Span span, bool written, Entrant entrant);
  void drop_idle_segments();

  Map segments_;
  std::unordered_map<std::uintptr_t, Segment*> by_begin_;
  /// Spans of many segments that many tasks read whole. Each has a join of the segments' writers
  /// as its writer, and lasts until one of its bytes is written. The segments keep their own
  /// writers, so a use of a part follows no more than it must; they are left out of `by_begin_`.
  Records wide_reads_;
  /// Records of the same kind for runs of segments, where many different wide spans are read. A
  /// read uses the tiles that it covers, and single segments only at its ends.
  Map tiles_;
  std::size_t drop_at_ = 0;
  std::uint16_t next_lane_ = 0;
};

using History = BasicHistory<Node>;

}  // namespace ceria::detail
