#pragma once

#include "TaskManager/history/history.hpp"
#include "TaskManager/region/interval_map.hpp"

#include <atomic>
#include <cassert>
#include <deque>
#include <functional>
#include <map>
#include <thread>
#include <unordered_set>
#include <vector>

namespace ceria::detail {

/// Wrapped memory that has lost its last handle, on its way back to the program.
class Orphan {
 public:
  enum class State : std::uint8_t {
    in_use,     ///< by a task that had not ended when it was last looked at
    idle,       ///< its tasks have ended, but a device has a copy
    returning,  ///< its hand-back is entered
  };

  Orphan(Span bytes, std::thread::id last_holder) : span(bytes), thread(last_holder) {}

  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] const Task& hand_back() const { return hand_back_; }
  void become_idle() { move(State::in_use, State::idle); }
  /// Device memory of `wrap_cuda` never is idle: its hand-back queues behind its tasks.
  void begin_return(State from, Task node) {
    move(from, State::returning);
    hand_back_ = std::move(node);
  }

  Span span;
  std::thread::id thread;  ///< that let the last handle go
  History::User user{};    ///< a task that had not ended; or none

 private:
  /// The one place where the state changes.
  void move([[maybe_unused]] State from, State to) {
    assert(state_ == from && from < to);
    state_ = to;
  }

  State state_ = State::in_use;
  Task hand_back_;
};

/// The program's own memory. A byte is *held* while a handle to it lives, then an orphan, and then
/// the program's again. The order's lock guards all but the atomics.
class Loans {
 public:
  /// Returns the number of the new loan. Older ones *lapse* if they have had their bytes back since
  /// they were made, as far as `is_unused(Span)` holds: their array may be gone, and this another.
  std::uint64_t hold(Span span, const std::function<bool(Span)>& is_unused);
  void let_go(Span span, std::uint64_t loan) noexcept;
  /// The program has got these bytes back, or all, whatever handles it keeps.
  void note_returned(Span span);
  void note_all_returned() { last_returned_ = last_loan_; }

  enum class Lapsed { count, do_not_count };
  /// Appends the parts of `span` that no handle holds.
  void find_unheld(Span span, Lapsed lapsed, std::vector<Span>& parts);

  void add(Orphan orphan) {
    orphans.emplace(orphan.user.node != nullptr ? orphan.user.node->root : 0, std::move(orphan));
    any_orphans.store(true, std::memory_order_relaxed);
  }

  /// The program may know that a cancelled task has ended, whichever task it waits for next.
  void note_cancelled(std::uint64_t root) { last_cancelled = std::max(last_cancelled, root); }

  /// By their `user`'s root. Waiting for an earlier task tells nothing about them.
  std::multimap<std::uint64_t, Orphan> orphans;
  std::size_t review_at = 64;  ///< a number of orphans
  std::uint64_t last_cancelled = 0;
  bool any_reduced = false;  ///< a task has reduced into wrapped memory

  /// Device memory of `wrap_cuda` with no handle left, oldest first, and the node that ends its
  /// use.
  std::deque<std::pair<Span, Task>> foreign_orphans;

  /// Hashes of the spans that were checked for changes by the program since the last wait.
  std::unordered_set<std::uintptr_t> checked;

  // Read by every wait.
  alignas(cache_line) std::atomic<bool> any_orphans{false};
  std::atomic<bool> waited{false};  ///< since `checked` was emptied

 private:
  struct Held {
    Span span;
    std::size_t loans;
    std::size_t lapsed;    ///< of those
    std::uint64_t first;   ///< earlier loans have lapsed
    std::uint64_t latest;  ///< 0 if the bytes were handed back since
  };

  std::uint64_t last_loan_ = 0;
  std::uint64_t last_returned_ = 0;

  alignas(cache_line) IntervalMap<Held> held_;
};

}  // namespace ceria::detail
