#pragma once

#include "TaskManager/base/small_vector.hpp"
#include "TaskManager/base/spin_lock.hpp"
#include "TaskManager/coherence/replica.hpp"
#include "TaskManager/coherence/samples.hpp"
#include "TaskManager/coherence/stale_replicas.hpp"
#include "TaskManager/region/interval_map.hpp"

#include <atomic>
#include <vector>

namespace ceria::detail {

/// Where some bytes are valid.
struct Location {
  enum class State : std::uint8_t {
    at_home,    ///< on the host, and in any replicas
    on_device,  ///< in the replicas only
    arriving,   ///< the same, and a download is under way
    spoiled,    ///< nowhere: their writer has failed
  };

  [[nodiscard]] bool is_away() const {
    return state == State::on_device || state == State::arriving;
  }
  /// False for the host, which has no replicas.
  [[nodiscard]] bool is_on(const MemorySpace* device) const;
  [[nodiscard]] bool is_downloading() const;

  Span span;
  Storage* storage = nullptr;
  State state = State::at_home;
  SmallVector<Replica*, 2> replicas;
  TransferPtr download;           ///< while it is arriving
  FailurePtr failure;             ///< while it is spoiled
  bool reused = false;            ///< and its memory has what the program put there
  std::vector<TransferPtr> busy;  ///< all that use its host memory, outdated downloads too
};

/// The directory's entries: as few as tell all bytes apart, and none for bytes that are just at
/// home. The directory's lock guards all but the `any` of this and its members.
class Locations {
 public:
  [[nodiscard]] bool any() const { return any_.load(std::memory_order_acquire); }

  /// The entry of exactly this span, or null.
  [[nodiscard]] const Location* find(Span span) const {
    const auto found = entries_.find(span.begin);
    return found != entries_.end() && found->second.span == span ? &found->second : nullptr;
  }

  /// Visits the entries that overlap `span`, with the bytes they share with it.
  template <class Visit>
  void look(Span span, Visit visit) {
    if (!span.empty()) {
      entries_.for_each(span,
                        [&](const Location& entry) { visit(entry, span.common(entry.span)); });
    }
  }

  /// Visits the entries of exactly `span`, making those that are missing if `storage` is given,
  /// and tidies up afterwards.
  template <class Visit>
  void change(Span span, Storage* storage, Visit visit) {
    const auto first = persist([&] { return cover(span, storage); });
    for (auto entry = first; entry != entries_.end() && entry->first < span.end; ++entry) {
      visit(entry->second);
    }
    tidy(first, span.end);
  }

  // The steps of an entry, for `change` to take.
  void add_replica(Location& entry, Replica& replica) noexcept;
  /// Does nothing unless `replica` holds the entry.
  void drop_replica(Location& entry, Replica& replica) noexcept;
  /// Makes `replica`, or for null the host, the only valid place.
  void overwrite(Location& entry, Replica* replica) noexcept;
  void spoil(Location& entry, const FailurePtr& failure) noexcept;
  /// Does nothing unless the bytes are on a device only, and not on their way. If the program has
  /// changed their memory, they are spoiled instead, and `lost` hears of it.
  void start_download(Location& entry, FailureLog& lost) noexcept;
  static void end_download(Location& entry) { move(entry, Location::State::at_home); }

  StaleReplicas stale;
  Samples samples;

 private:
  using Map = IntervalMap<Location>;

  /// The one place where the state changes.
  static void move(Location& entry, Location::State to);
  /// Cuts and makes entries, and returns the first that lies in `span`.
  Map::iterator cover(Span span, Storage* storage);
  /// Drops entries that say nothing, and joins neighbours that say the same.
  void tidy(Map::iterator first, std::uintptr_t end);

  /// Read by every task, and so kept away from what changes.
  alignas(cache_line) std::atomic<bool> any_{false};
  alignas(cache_line) Map entries_;
};

}  // namespace ceria::detail
