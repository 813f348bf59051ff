#pragma once

#include "TaskManager/base/locks.hpp"
#include "TaskManager/coherence/replica.hpp"
#include "TaskManager/region/interval_map.hpp"

#include <atomic>
#include <memory>
#include <vector>

namespace ceria::detail {

/// Host memory that is pinned as a whole or not at all: one allocation, or one `wrap`. Its pins end
/// with it, so a transfer that relies on one keeps it. Any thread may call.
class Pinnable {
 public:
  /// It is worth pinning once it has been staged more than `patience` times. The program has got
  /// the bytes from `returned` on back, and may give them other pages until it lends them again.
  Pinnable(Span bytes, std::size_t patience, std::uintptr_t returned)
      : span(bytes), patience_(patience), returned_(returned) {}

  [[nodiscard]] bool pinned_for(const MemorySpace& device);
  [[nodiscard]] bool has_pins();
  /// `pin` may be null if the memory was pinned from the start.
  void add_pin(const MemorySpace& device, std::shared_ptr<void> pin);
  /// Counts staged bytes. True once for each device, when they show that pinning would pay, and
  /// that all are lent.
  bool count_staged(const MemorySpace& device, Span bytes);

  /// The same memory as it is after a hand-back. It takes twice as long to be pinned a second time,
  /// so that a loop which hands it back does not pin it in every round.
  [[nodiscard]] std::shared_ptr<Pinnable> afresh();

  const Span span;

 private:
  struct Use {
    const MemorySpace* device;
    std::size_t staged = 0;
    bool tried = false;
    bool pinned = false;
    std::shared_ptr<void> pin{};
  };

  static Use& use_by(std::vector<Use>& uses, const MemorySpace& device);

  const std::size_t patience_;
  std::uintptr_t returned_;  ///< guarded by the lock of `uses_`
  Guarded<std::vector<Use>> uses_;
};

/// The memory of one `Storage` that may be pinned. A pin is of pages and not of addresses, so it
/// must end before the program can put another array there. Any thread may call, but under no
/// lock: unpinning calls the driver.
class Pins {
 public:
  /// Lists `span` if it is large enough. Whatever overlaps it is dropped, since that may have been
  /// another array.
  void add(Span span, std::uint64_t owner);
  void remove(Span span, std::uint64_t owner) noexcept;
  /// Ends the pins of what overlaps `span`, which stays listed.
  void unpin(Span span) noexcept;

  /// What holds all of `span`, or null.
  [[nodiscard]] std::shared_ptr<Pinnable> find(Span span);
  [[nodiscard]] bool pinned_for(Span span, const MemorySpace& device);

 private:
  struct Entry {
    Span span;
    std::uint64_t owner;
    std::shared_ptr<Pinnable> memory;
  };

  /// Gives each entry that overlaps `span` the memory that `next` returns for it, or drops it for
  /// null.
  template <class Next>
  void replace(Span span, Next next) noexcept;

  std::atomic<bool> any_{false};
  Guarded<IntervalMap<Entry>> entries_;
};

}  // namespace ceria::detail
