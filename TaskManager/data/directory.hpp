#pragma once

#include "TaskManager/data/locations.hpp"
#include "TaskManager/data/stale_replicas.hpp"

#include <mutex>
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

  /// False if all data is at home, intact and unknown to every device.
  [[nodiscard]] bool in_use() const { return locations_.any(); }

  /// Makes a node's data usable on `device`, or on the host for null. Returns false if transfers
  /// must end first: `MainScheduler::resume` is then called, and the node must ask again. Fails
  /// the node if it reads spoiled bytes. On the host, it also enters the node's writes.
  bool acquire(Node& node, const Accelerator* device);

  /// The short way for a chain: true if each buffer of the node is exactly one replica on `device`,
  /// and running it there would change nothing here. Sets one of `replicas` for each argument.
  bool find_settled(const Node& node, const Accelerator& device,
                    SmallVector<Replica*, 8>& replicas);

  /// What spoiled any of these bytes, or null.
  FailurePtr spoiled(Span span);
  Whereabouts locate(Span span, const Accelerator* device);

  /// The replica on `device` that can serve `span` and holds most of it. With an alignment of 0,
  /// only one of exactly this span will do.
  Replica* best_replica(Span span, const Accelerator& device, std::size_t alignment);

  /// Counts `span` as valid in `replica`, and appends the moves that make it so.
  void plan_read(Replica& replica, Span span, Storage* storage, std::vector<Move>& moves);
  /// Takes back a move that failed.
  void undo_read(Replica& replica, Span span);
  /// Makes `replica` the only valid place of `span`.
  void commit_write(Replica& replica, Span span, Storage* storage);

  /// Keeps the host from writing `span` until the returned transfer is finished.
  TransferPtr begin_upload(Span span, Storage* storage);
  /// Starts downloading what is not at home.
  void send_home(Span span);
  /// Ends a transfer, and resumes the nodes that waited for it alone. A download that failed
  /// spoils its bytes.
  void finish(Transfer& transfer, const FailurePtr& failure);

  enum class Eviction { dropped, dirty, busy };
  /// Forgets `replica` unless it holds the only copy of something, or is being read.
  Eviction evict(Replica& replica);
  /// Lists a replica as stale if it holds nothing.
  void check_stale(Replica& replica);
  /// Replicas of `device` that have lost their last valid byte since the last call.
  void take_stale(const Accelerator& device, std::vector<Replica*>& replicas);
  [[nodiscard]] bool any_stale() const { return stale_.any(); }
  /// Forgets the device's replicas, and spoils what was valid only there.
  void lose(const Accelerator& device, const FailurePtr& failure);

  void spoil(Span span, Storage* storage, const FailurePtr& failure);
  /// Drops replicas and marks. The caller has acquired the bytes for writing.
  void forget(Span span);

  /// The spans that have entries; only those of `storage`, unless that is null.
  std::vector<Span> known_spans(const Storage* storage);

 private:
  using Entry = Locations::Entry;

  /// Does nothing unless `replica` holds the entry.
  void drop_replica(Entry& entry, Replica* replica);
  void drop_replicas(Entry& entry, const Replica* except = nullptr);
  void mark_spoiled(Entry& entry, const FailurePtr& failure);
  static void start_download(Entry& entry);
  static bool is_on(const Entry& entry, const Accelerator* device);
  FailurePtr first_failure(Span span);
  FailurePtr spoiled_input(const Node& node);
  std::uint32_t await_transfers(Node& node, const Accelerator* device);

  StaleReplicas stale_;
  Locations locations_;
  std::mutex mutex_;  ///< guards both
};

}  // namespace ceria::detail
