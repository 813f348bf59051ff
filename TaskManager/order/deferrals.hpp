#pragma once

#include "TaskManager/order/waits.hpp"

#include <list>
#include <memory>
#include <vector>

namespace ceria::detail {

/// What a `Completion` owns: one hold on its task, until either side ends that.
struct Deferral {
  std::shared_ptr<Context> manager;
  std::int64_t begun = 0;

  // Guarded by the lock of `Deferrals`.
  Node* task = nullptr;  ///< null once Ceria has given up
  bool claimed = false;
  std::list<Deferral*>::iterator place{};
  std::vector<std::shared_ptr<std::byte>> memory{};  ///< of the task's buffers, after that
};

/// The tasks of one manager that wait for a `Completion`.
class Deferrals {
 public:
  void add(Deferral& deferral);
  /// Returns the task, with the hold on it; null if Ceria has given up.
  Node* remove(Deferral& deferral);
  bool claim(Deferral& deferral);
  /// While the result lives, Ceria gives up on none of them.
  [[nodiscard]] auto keep() { return open_.lock(); }
  /// Cancels those that have stalled and that `target` waits for; in a manager that is being
  /// destroyed, all that have stalled.
  void give_up(const Node& target, Guarded<Waits>& waits);
  [[nodiscard]] std::size_t count() const { return count_.load(std::memory_order_relaxed); }

 private:
  Node* take_task(std::list<Deferral*>& open, Deferral& deferral);

  Guarded<std::list<Deferral*>> open_;
  std::atomic<std::size_t> count_{0};
};

}  // namespace ceria::detail
