#pragma once

#include "TaskManager/data/interval_map.hpp"
#include "TaskManager/data/replica.hpp"
#include "TaskManager/support/small_vector.hpp"
#include "TaskManager/support/spin_lock.hpp"
#include "TaskManager/task/failure.hpp"

#include <atomic>
#include <vector>

namespace ceria::detail {

/// The directory's entries: as few as tell all bytes apart, and none for bytes that are just at
/// home. The directory's lock guards all but `any`.
class Locations {
 public:
  struct Entry {
    Span span;
    Storage* storage = nullptr;
    bool home = true;
    SmallVector<Replica*, 2> replicas;
    TransferPtr arriving;           ///< the download that will make it valid at home
    std::vector<TransferPtr> busy;  ///< all that use its host memory, outdated downloads too
    FailurePtr spoiled;
  };

  [[nodiscard]] bool any() const { return any_.load(std::memory_order_acquire); }

  /// The entry of exactly this span, or null.
  [[nodiscard]] const Entry* find(Span span) const {
    const auto found = entries_.find(span.begin);
    return found != entries_.end() && found->second.span == span ? &found->second : nullptr;
  }

  /// Visits the entries that overlap `span`, with the bytes they share with it.
  template <class Visit>
  void look(Span span, Visit visit) {
    if (!span.empty()) {
      entries_.for_each(span, [&](const Entry& entry) { visit(entry, span.common(entry.span)); });
    }
  }

  /// Visits the entries of exactly `span`, making those that are missing if `storage` is given,
  /// and tidies up afterwards.
  template <class Visit>
  void change(Span span, Storage* storage, Visit visit) {
    auto entry = entries_.first_overlap(span.begin);
    if (entries_.straddles(entry, span.begin)) {
      entry = entries_.cut(entry, span.begin);
    }
    auto first = entries_.end();
    for (std::uintptr_t covered = span.begin; covered < span.end; ++entry) {
      const std::uintptr_t next =
          entry == entries_.end() ? span.end : std::min(span.end, entry->first);
      if (next > covered && storage != nullptr) {
        entry = entries_.emplace_hint(entry, covered, Entry{});
        entry->second.span = {covered, next};
      } else if (next == span.end) {
        break;
      } else if (entry->second.span.end > span.end) {
        entries_.cut(entry, span.end);
      }
      if (storage != nullptr) {
        entry->second.storage = storage;
      }
      first = first == entries_.end() ? entry : first;
      covered = entry->second.span.end;
      visit(entry->second);
    }
    tidy(first, span.end);
  }

 private:
  using Map = IntervalMap<Entry>;

  /// Drops entries that say nothing, and joins neighbours that say the same.
  void tidy(Map::iterator first, std::uintptr_t end);

  std::atomic<bool> any_{false};  ///< read by every task, and so kept away from what changes
  alignas(cache_line) Map entries_;
};

}  // namespace ceria::detail
