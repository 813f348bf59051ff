#pragma once

#include "python/src/memory.hpp"

#include <ceria/task_manager.hpp>

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <set>

namespace ceria::python {

/// One manager, and the memory that is lent to it: first that which is due to be handed back, and
/// then the rest in the order of its last uses.
class Loans : public std::enable_shared_from_this<Loans> {
 public:
  explicit Loans(const Config& config) : manager_(config) {}

  [[nodiscard]] TaskManager& manager() { return manager_; }

  /// Calls the manager without the interpreter's lock. Throws if it is closed.
  template <class Call>
  void call(Call body) {
    const Waiting scope;
    detail::call_while_open(manager_.core(), std::ref(body));
  }

  /// The memory that is lent with exactly the bytes of `array`, or else a new one.
  std::shared_ptr<Memory> memory_of(nb::handle array, std::optional<Memory::OnDevice> on_device);

  /// Counts the uses so far.
  [[nodiscard]] std::uint64_t serial() const { return serial_; }

  /// Counts the tasks and replays that the program has submitted, and not a task.
  [[nodiscard]] std::uint64_t submissions() const { return submissions_; }
  void count_submission() { submissions_ += Locked::is_in_callback() ? 0 : 1; }

  /// Starts the download of memory that nothing has used after `serial`.
  void prefetch(const Memory& memory, std::uint64_t serial) const;
  /// Hands back the idle memory without a `Hold` that is due, or that nothing has used after
  /// `serial`.
  void hand_back_unheld(std::uint64_t serial);
  void hand_back_all_idle();
  /// For a program that never waits: now and then, hands back the arrays that it seems done with.
  void trim();
  /// After the manager's last task. Memory that is still in use goes back when that use ends.
  void close();
  /// For a forked child, in which no task runs.
  void end_all();

 private:
  friend class Memory;
  using Key = std::pair<const std::byte*, std::size_t>;
  using Memories = std::vector<std::shared_ptr<Memory>>;

  void add(Memory& memory);
  void move_to_end(Memory& memory);
  void mark_due(Memory& memory);
  void remove(Memory& memory);

  /// Before a use: has other managers hand back these bytes, or make them current if all only read.
  /// Throws if that would need a wait for their tasks.
  void claim(const Memory& memory, bool writes) const;
  [[nodiscard]] Memories lent_to_others(const Memory& memory) const;

  TaskManager manager_;
  std::list<std::shared_ptr<Memory>> lent_;
  std::map<Key, Memory*> arrays_;  ///< of those
  std::size_t longest_array_ = 0;  ///< no less than any of those
  std::set<Memory*> allocations_;  ///< the rest of what is lent
  std::uint64_t serial_ = 0;
  std::uint64_t submissions_ = 0;
  bool is_closed_ = false;
  /// What may be lent anew until the next `trim`.
  std::int64_t loans_left_ = 0;
  std::int64_t bytes_left_ = 0;
};

}  // namespace ceria::python
