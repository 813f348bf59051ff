#include "TaskManager/history/history.hpp"

#include "TaskManager/base/tuning.hpp"

namespace ceria::detail {
namespace {

template <class Entrant>
bool may_share_records(const Entrant& entrant) {
  return entrant.joins != nullptr && entrant.user.node->joinable();
}

}  // namespace

template <class Member>
void BasicHistory<Member>::prune(Segment& segment) {
  segment.readers.erase_if([](const User& reader) { return !reader.unfinished(); });
  segment.prune_at = static_cast<std::uint32_t>(2 * segment.readers.size() + 8);
  if (!segment.writer.unfinished()) {
    segment.writer = {};
  }
}

template <class Member>
auto BasicHistory<Member>::remove(Iterator segment) -> Iterator {
  unindex(segment->second);
  return segments_.erase(segment);
}

template <class Member>
void BasicHistory<Member>::unindex(Segment& segment) {
  if (segment.hint != nullptr) {
    *std::exchange(segment.hint, nullptr) = nullptr;
  }
  by_begin_.erase(segment.span.begin);
}

template <class Member>
void BasicHistory<Member>::index(Segment& segment) {
  const auto tile = tiles_.first_overlap(segment.span.begin);
  if ((tile != tiles_.end() && tile->first < segment.span.end) ||
      std::any_of(wide_reads_.begin(), wide_reads_.end(),
                  [&](const Segment& wide) { return wide.span.overlaps(segment.span); })) {
    unindex(segment);
  } else {
    by_begin_[segment.span.begin] = &segment;
  }
}

/// Shortens a list of readers that is about to be copied.
template <class Member>
void BasicHistory<Member>::join_readers(Segment& segment, Entrant entrant) {
  prune(segment);
  if (entrant.joins == nullptr || segment.readers.size() <= tuning::join_width) {
    return;
  }
  const auto joins = [&](const User& reader) {
    return reader != entrant.user && reader.node->joinable();
  };
  std::vector<User> members;
  std::copy_if(segment.readers.begin(), segment.readers.end(), std::back_inserter(members), joins);
  if (members.size() > tuning::join_width) {
    const User join = entrant.joins->join(members, nullptr);
    segment.readers.erase_if(joins);
    segment.readers.push_back(join);
  }
}

template <class Member>
auto BasicHistory<Member>::make_record(Span span, Entrant entrant) -> std::optional<Segment> {
  std::vector<User> writers;
  for_each(span, [&](const Segment& segment) {
    if (segment.writer.unfinished()) {
      writers.push_back(segment.writer);
    }
  });
  if (std::find(writers.begin(), writers.end(), entrant.user) != writers.end()) {
    return std::nullopt;
  }
  const Segment& first = segments_.first_overlap(span.begin)->second;
  Segment record;
  record.span = span;
  record.streak = first.streak;
  record.last_streak = first.last_streak;
  if (!writers.empty()) {
    record.writer = entrant.joins->join(writers, entrant.user.node);
  }
  return record;
}

template <class Member>
template <class Erase>
void BasicHistory<Member>::dissolve(Segment record, Entrant entrant, Erase erase) {
  join_readers(record, entrant);
  cover(record.span, entrant);
  for_each(record.span, [&](Segment& segment) {
    for (const User& reader : record.readers) {
      segment.readers.push_back(reader);
    }
  });
  erase();
  for_each(record.span, [&](Segment& segment) { index(segment); });
}

template <class Member>
auto BasicHistory<Member>::wide_read(Span span, Entrant entrant) -> Segment* {
  if (!may_share_records(entrant)) {
    return nullptr;
  }
  for (Segment& wide : wide_reads_) {
    if (wide.span == span) {
      return &wide;
    }
  }
  const auto first = segments_.first_overlap(span.begin);
  if (first == segments_.end() || first->second.readers.size() < tuning::wide_readers ||
      first_tile(span, entrant) != nullptr) {
    return nullptr;
  }
  std::size_t count = 0;
  for_each(span, [&](const Segment& /*segment*/) { ++count; });
  // So many different spans are better served by tiles.
  const bool full = wide_reads_.size() == tuning::wide_reads;
  if (count <= tuning::join_width || (full && count > 2 * tuning::tile_segments)) {
    return nullptr;
  }
  const std::optional<Segment> wide = make_record(span, entrant);
  if (!wide) {
    return nullptr;
  }
  if (full) {
    end_wide_read(wide_reads_.begin(), entrant);
  }
  for_each(span, [&](Segment& segment) { unindex(segment); });
  return &wide_reads_.emplace_back(*wide);
}

template <class Member>
void BasicHistory<Member>::end_wide_read(typename Records::iterator wide, Entrant entrant) {
  dissolve(*wide, entrant, [&] { wide_reads_.erase(wide); });
}

template <class Member>
void BasicHistory<Member>::end_wide_reads(Span span, Entrant entrant) {
  for (auto next = wide_reads_.begin(); next != wide_reads_.end();) {
    if (const auto wide = next++; wide->span.overlaps(span)) {
      end_wide_read(wide, entrant);
    }
  }
  end_tiles(span, entrant);
}

template <class Member>
auto BasicHistory<Member>::first_tile(Span span, Entrant entrant) -> Segment* {
  const auto tile = tiles_.lower_bound(span.begin);
  return tile != tiles_.end() && tile->second.span.end <= span.end && may_share_records(entrant)
             ? &tile->second
             : nullptr;
}

template <class Member>
void BasicHistory<Member>::make_tiles(Span span, Entrant entrant) {
  end_tiles(span, entrant);
  std::size_t count = 0;
  std::uintptr_t begin = span.begin;
  for_each(span, [&](const Segment& last) {
    if (++count % tuning::tile_segments != 0) {
      return;
    }
    const Span run{std::exchange(begin, last.span.end), last.span.end};
    if (const std::optional<Segment> tile = make_record(run, entrant)) {
      tiles_.emplace(run.begin, *tile);
      for_each(run, [&](Segment& segment) { unindex(segment); });
    }
  });
}

template <class Member>
void BasicHistory<Member>::end_tiles(Span span, Entrant entrant) {
  while (!tiles_.empty()) {
    const auto tile = tiles_.first_overlap(span.begin);
    if (tile == tiles_.end() || tile->first >= span.end) {
      return;
    }
    dissolve(tile->second, entrant, [&, begin = tile->first] { tiles_.erase(begin); });
  }
}

template <class Member>
void BasicHistory<Member>::cut(std::uintptr_t address, Entrant entrant) {
  if (const auto front = segments_.first_overlap(address); segments_.straddles(front, address)) {
    join_readers(front->second, entrant);
    Segment& back = segments_.cut(front, address)->second;
    back.hint = nullptr;
    back.lane = Job::any_lane;
    index(back);
  }
}

template <class Member>
auto BasicHistory<Member>::cover(Span span, Entrant entrant) -> Iterator {
  if (segments_.size() >= std::max(drop_at_, tuning::idle_segments)) {
    drop_idle_segments();
  }
  cut(span.begin, entrant);
  cut(span.end, entrant);
  segments_.fill(span, [&](Segment& segment, bool is_new) {
    if (is_new) {
      index(segment);
    }
  });
  return segments_.find(span.begin);
}

template <class Member>
void BasicHistory<Member>::coalesce(Span span, bool written, Entrant entrant) {
  std::size_t crowded = 0;
  // Long lists of readers are left alone: comparing them would cost more than it saves.
  const auto tidy = [&](Segment& segment) {
    const bool is_short = segment.readers.size() <= 8;
    if (is_short && !written) {
      prune(segment);
    }
    crowded += is_short ? 0 : 1;
    return is_short;
  };
  auto kept = segments_.find(span.begin);
  bool kept_short = tidy(kept->second);
  for (auto next = std::next(kept); next != segments_.end() && next->first < span.end;) {
    Segment& front = kept->second;
    Segment& back = next->second;
    const bool next_short = tidy(back);
    if (kept_short && next_short && front.writer == back.writer && front.readers == back.readers) {
      front.span.end = back.span.end;
      front.streak = std::max(front.streak, back.streak);
      next = remove(next);
      if (!wide_reads_.empty() || !tiles_.empty()) {
        index(front);
      }
    } else {
      kept = next++;
      kept_short = next_short;
    }
  }
  if (crowded > 2 * tuning::tile_segments && may_share_records(entrant)) {
    make_tiles(span, entrant);
  }
}

template <class Member>
void BasicHistory<Member>::drop_idle_segments() {
  const auto is_idle = [](Segment& segment) {
    prune(segment);
    return segment.writer.node == nullptr && segment.readers.empty();
  };
  for (auto segment = segments_.begin(); segment != segments_.end();) {
    segment = is_idle(segment->second) ? remove(segment) : std::next(segment);
  }
  for (auto next = tiles_.begin(); next != tiles_.end();) {
    if (const auto tile = next++; is_idle(tile->second)) {
      for_each(tiles_.extract(tile).mapped().span, [&](Segment& segment) { index(segment); });
    }
  }
  drop_at_ = 2 * segments_.size();
}

template <class Member>
void BasicHistory<Member>::collect_conflicts(Span span, bool write, std::vector<Member*>& members) {
  visit_users(span, write, [&](const User& user) {
    members.push_back(user.node);
    return true;
  });
}

template <class Member>
void BasicHistory<Member>::erase(Span span) {
  cut(span.begin, {});
  cut(span.end, {});
  for (auto segment = segments_.lower_bound(span.begin);
       segment != segments_.end() && segment->first < span.end;) {
    segment = remove(segment);
  }
}

template class BasicHistory<Node>;
template class BasicHistory<Vertex>;

}  // namespace ceria::detail
