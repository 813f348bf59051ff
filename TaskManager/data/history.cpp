#include "TaskManager/data/history.hpp"

#include "TaskManager/task/order.hpp"
#include "TaskManager/tuning.hpp"

namespace ceria::detail {
namespace {

/// Nobody waits for the others as they do for tasks, so those stay out of lists that are joined.
bool counts_as_task(const History::User& user) {
  return user.node->kind != Kind::view && user.node->kind != Kind::action;
}

bool may_share_records(History::Entrant entrant) {
  return entrant.admission != nullptr && counts_as_task(entrant.user);
}

}  // namespace

void History::prune(Segment& segment) {
  segment.readers.erase_if([](const User& reader) { return !reader.unfinished(); });
  segment.prune_at = static_cast<std::uint32_t>(2 * segment.readers.size() + 8);
  if (!segment.writer.unfinished()) {
    segment.writer = {};
  }
}

History::Map::iterator History::remove(Map::iterator segment) {
  unindex(segment->second);
  return segments_.erase(segment);
}

void History::unindex(Segment& segment) {
  if (segment.hint != nullptr) {
    *std::exchange(segment.hint, nullptr) = nullptr;
  }
  by_begin_.erase(segment.span.begin);
}

void History::index(Segment& segment) {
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
void History::join_readers(Segment& segment, Entrant entrant) {
  prune(segment);
  if (entrant.admission == nullptr || segment.readers.size() <= tuning::join_width) {
    return;
  }
  const auto joins = [&](const User& reader) {
    return reader != entrant.user && counts_as_task(reader);
  };
  std::vector<User> members;
  std::copy_if(segment.readers.begin(), segment.readers.end(), std::back_inserter(members), joins);
  if (members.size() > tuning::join_width) {
    segment.readers.erase_if(joins);
    segment.readers.push_back(entrant.admission->enter_join(members, nullptr));
  }
}

std::optional<History::Segment> History::make_record(Span span, Entrant entrant) {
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
    record.writer = entrant.admission->enter_join(writers, entrant.user.node);
  }
  return record;
}

void History::dissolve(Segment record, Entrant entrant) {
  join_readers(record, entrant);
  cover(record.span, entrant);
  for_each(record.span, [&](Segment& segment) {
    for (const User& reader : record.readers) {
      segment.readers.push_back(reader);
    }
    index(segment);
  });
}

History::Segment* History::wide_read(Span span, Entrant entrant) {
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
    end_wide_read(0, entrant);
  }
  for_each(span, [&](Segment& segment) { unindex(segment); });
  return &wide_reads_.emplace_back(*wide);
}

void History::end_wide_read(std::size_t position, Entrant entrant) {
  const Segment wide = wide_reads_[position];
  wide_reads_.erase(wide_reads_.begin() + static_cast<std::ptrdiff_t>(position));
  dissolve(wide, entrant);
}

void History::end_wide_reads(Span span, Entrant entrant) {
  for (std::size_t position = wide_reads_.size(); position-- > 0;) {
    if (wide_reads_[position].span.overlaps(span)) {
      end_wide_read(position, entrant);
    }
  }
  end_tiles(span, entrant);
}

History::Segment* History::first_tile(Span span, Entrant entrant) {
  const auto tile = tiles_.lower_bound(span.begin);
  return tile != tiles_.end() && tile->second.span.end <= span.end && may_share_records(entrant)
             ? &tile->second
             : nullptr;
}

void History::make_tiles(Span span, Entrant entrant) {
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

void History::end_tiles(Span span, Entrant entrant) {
  while (!tiles_.empty()) {
    const auto tile = tiles_.first_overlap(span.begin);
    if (tile == tiles_.end() || tile->first >= span.end) {
      return;
    }
    dissolve(tiles_.extract(tile).mapped(), entrant);
  }
}

void History::cut(std::uintptr_t address, Entrant entrant) {
  if (const auto front = segments_.first_overlap(address); segments_.straddles(front, address)) {
    join_readers(front->second, entrant);
    Segment& back = segments_.cut(front, address)->second;
    back.hint = nullptr;
    back.lane = Job::any_lane;
    index(back);
  }
}

History::Map::iterator History::cover(Span span, Entrant entrant) {
  if (segments_.size() >= std::max(drop_at_, tuning::idle_segments)) {
    drop_idle_segments();
  }
  cut(span.begin, entrant);
  cut(span.end, entrant);
  auto segment = segments_.lower_bound(span.begin);
  for (std::uintptr_t covered = span.begin; covered < span.end; ++segment) {
    if (segment == segments_.end() || segment->first > covered) {
      Segment gap;
      gap.span = {covered,
                  segment == segments_.end() ? span.end : std::min(span.end, segment->first)};
      segment = segments_.emplace_hint(segment, covered, gap);
      index(segment->second);
    }
    covered = segment->second.span.end;
  }
  return segments_.find(span.begin);
}

void History::coalesce(Span span, bool written, Entrant entrant) {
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

void History::drop_idle_segments() {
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

void History::collect_conflicts(Span span, bool write, std::vector<Node*>& nodes) {
  const auto add_readers = [&](const Segment& segment) {
    for (std::size_t reader = 0; write && reader < segment.readers.size(); ++reader) {
      if (segment.readers[reader].unfinished()) {
        nodes.push_back(segment.readers[reader].node);
      }
    }
  };
  for_each(span, [&](const Segment& segment) {
    if (segment.writer.unfinished()) {
      nodes.push_back(segment.writer.node);
    }
    add_readers(segment);
  });
  tiles_.for_each(span, add_readers);
  for (const Segment& wide : wide_reads_) {
    if (wide.span.overlaps(span)) {
      add_readers(wide);
    }
  }
}

void History::erase(Span span) {
  cut(span.begin, {});
  cut(span.end, {});
  for (auto segment = segments_.lower_bound(span.begin);
       segment != segments_.end() && segment->first < span.end;) {
    segment = remove(segment);
  }
}

}  // namespace ceria::detail
