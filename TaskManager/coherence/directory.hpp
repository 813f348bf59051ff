#pragma once

#include "TaskManager/base/locks.hpp"
#include "TaskManager/coherence/locations.hpp"

#include <vector>

namespace ceria::detail {

/// Where each byte is valid, or what spoiled it. Bytes without an entry are valid at home only.
///
/// A device's writes count from when they are enqueued; the device orders what follows them. The
/// callers have their place in the order, so nobody writes bytes while another uses them.
class Directory {
 public:
  /// One step of filling a replica.
  struct Move {
    Span span;
    Replica* from;  ///< on the same device; null means from home
  };

  /// Bytes of a span by where they are valid.
  struct Whereabouts {
    std::size_t here = 0;       ///< on the processor asked about
    std::size_t at_home = 0;    ///< of the rest
    std::size_t elsewhere = 0;  ///< only on other devices
  };

  enum class Spoiled { stop, go_on };
  struct Outcome {
    bool usable = true;    ///< if not, the latch is held until transfers have ended; ask again then
    FailurePtr spoiled{};  ///< what stopped it; nothing has changed
  };

  /// `lost` hears of data that a device took with it.
  explicit Directory(FailureLog& lost) : lost_(lost) {}

  /// False if all data is at home, intact and unknown to every device.
  [[nodiscard]] bool in_use() const { return locations_.atomics().any(); }

  /// Makes data usable on `device`, or on the host for null. There it also enters the writes.
  Outcome acquire(DataAccesses accesses, const MemorySpace* device, Latch& latch,
                  Spoiled spoiled) noexcept;

  /// The short way for a chain: true if each access is exactly one replica on `device`, and using
  /// it there would change nothing here. Sets one of `replicas` for each.
  bool find_in_place(DataAccesses accesses, const MemorySpace& device,
                     SmallVector<Replica*, 8>& replicas);

  /// What spoiled any of these bytes, or any that the accesses read; or null.
  FailurePtr spoiled(Span span);
  FailurePtr spoiled_input(DataAccesses accesses);
  Whereabouts locate(Span span, const MemorySpace* device);

  /// The replica on `device` that can serve `span` and holds most of it. With an alignment of 0,
  /// only one of exactly this span will do.
  Replica* best_replica(Span span, const MemorySpace& device, std::size_t alignment);

  /// Counts `span` as valid in `replica`, and appends the moves that make it so.
  void plan_read(Replica& replica, Span span, Storage* storage, std::vector<Move>& moves) noexcept;
  /// Takes back a move that failed.
  void undo_read(Replica& replica, Span span) noexcept;
  /// Makes `replica` the only valid place of `span`.
  void commit_write(Replica& replica, Span span, Storage* storage) noexcept;

  /// Keeps the host from writing `span` until the returned transfer is finished.
  TransferPtr begin_upload(Span span, Storage* storage) noexcept;
  /// Starts downloading what is not at home.
  void send_home(Span span) noexcept;
  /// Ends a transfer, and lets go of those that waited for it. A download that failed spoils its
  /// bytes.
  void finish(Transfer& transfer, const FailurePtr& failure) noexcept;

  enum class Eviction { dropped, dirty, busy };
  /// Forgets `replica` unless it holds the only copy of something, or is being read.
  Eviction evict(Replica& replica);
  /// Lists a replica as stale if it holds nothing.
  void check_stale(Replica& replica) { locations_.lock()->stale.add_if_stale(replica); }
  /// Replicas of `device` that have lost their last valid byte since the last call.
  void take_stale(const MemorySpace& device, std::vector<Replica*>& replicas);
  [[nodiscard]] bool any_stale() const { return locations_.atomics().stale.any(); }
  /// Forgets the device's replicas, and spoils what was valid only there.
  void lose(const MemorySpace& device, const FailurePtr& failure) noexcept;

  /// Spoils what the accesses write.
  void spoil(DataAccesses accesses, const FailurePtr& failure) noexcept;
  /// Drops replicas and marks. The caller has acquired the bytes for writing.
  void forget(Span span) noexcept;
  /// Drops the replicas of what is at home, and the marks of failures that the program has heard
  /// of. No node uses the bytes.
  void forget_outdated(Span span) noexcept;

  /// Whether a device has, or is moving, any of the bytes.
  bool has_copies(Span span);
  /// Whether a device has any wrapped memory, and whether the program has changed that of `span`.
  [[nodiscard]] bool has_wrapped_copies() const { return locations_.atomics().samples.any(); }
  bool was_touched(Span span);

  /// The spans that have entries; only those of `storage`, unless that is null.
  std::vector<Span> known_spans(const Storage* storage);

 private:
  FailureLog& lost_;
  Guarded<Locations> locations_;
};

}  // namespace ceria::detail
