#include "TaskManager/data/history.hpp"

#include "TaskManager/tuning.hpp"

namespace ceria::detail {

void History::prune(Segment& segment) {
  segment.readers.erase_if([](const User& reader) { return !reader.unfinished(); });
  segment.prune_at = static_cast<std::uint32_t>(2 * segment.readers.size() + 8);
  if (!segment.writer.unfinished()) {
    segment.writer = {};
  }
}

History::Map::iterator History::first_overlap(std::uintptr_t address) {
  const auto next = segments_.upper_bound(address);
  if (next != segments_.begin() && std::prev(next)->second.span.end > address) {
    return std::prev(next);
  }
  return next;
}

History::Map::iterator History::insert(Map::iterator hint, const Segment& segment) {
  const auto inserted = segments_.emplace_hint(hint, segment.span.begin, segment);
  by_begin_[segment.span.begin] = &inserted->second;
  return inserted;
}

History::Map::iterator History::remove(Map::iterator segment) {
  if (segment->second.hint != nullptr) {
    *segment->second.hint = nullptr;
  }
  by_begin_.erase(segment->first);
  return segments_.erase(segment);
}

void History::cut(std::uintptr_t address) {
  const auto front = first_overlap(address);
  if (front != segments_.end() && front->first < address) {
    prune(front->second);
    Segment& back = insert(std::next(front),
                           [&] {
                             Segment copy = front->second;
                             copy.span.begin = address;
                             return copy;
                           }())
                        ->second;
    front->second.span.end = address;
    back.lane = Job::any_lane;
    back.hint = nullptr;
  }
}

History::Map::iterator History::cover(Span span) {
  if (segments_.size() >= std::max(drop_at_, tuning::idle_segments)) {
    drop_idle_segments();
  }
  cut(span.begin);
  cut(span.end);
  auto segment = segments_.lower_bound(span.begin);
  for (std::uintptr_t covered = span.begin; covered < span.end; ++segment) {
    if (segment == segments_.end() || segment->first > covered) {
      Segment gap;
      gap.span = {covered,
                  segment == segments_.end() ? span.end : std::min(span.end, segment->first)};
      segment = insert(segment, gap);
    }
    covered = segment->second.span.end;
  }
  return segments_.find(span.begin);
}

void History::coalesce(Span span, bool written) {
  // Long lists of readers are left alone: comparing them would cost more than it saves.
  const auto tidy = [&](Segment& segment) {
    const bool is_short = segment.readers.size() <= 8;
    if (is_short && !written) {
      prune(segment);
    }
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
    } else {
      kept = next++;
      kept_short = next_short;
    }
  }
}

void History::drop_idle_segments() {
  for (auto segment = segments_.begin(); segment != segments_.end();) {
    prune(segment->second);
    const bool idle = segment->second.writer.node == nullptr && segment->second.readers.empty();
    segment = idle ? remove(segment) : std::next(segment);
  }
  drop_at_ = 2 * segments_.size();
}

void History::collect_conflicts(Span span, bool write, std::vector<Node*>& nodes) {
  for_each(span, [&](const Segment& segment) {
    if (segment.writer.unfinished()) {
      nodes.push_back(segment.writer.node);
    }
    for (const User& reader : segment.readers) {
      if (write && reader.unfinished()) {
        nodes.push_back(reader.node);
      }
    }
  });
}

void History::erase(Span span) {
  cut(span.begin);
  cut(span.end);
  for (auto segment = segments_.lower_bound(span.begin);
       segment != segments_.end() && segment->first < span.end;) {
    segment = remove(segment);
  }
}

}  // namespace ceria::detail
