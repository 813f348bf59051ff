#pragma once

#include <sched.h>

#include <array>
#include <atomic>
#include <cstdint>

namespace ceria::detail {

/// Which cores a manager's threads are on while they are awake.
///
/// In a virtual machine Linux takes a halted core for a busy one, so it wakes a thread on the core
/// where it last ran, even beside another and with the rest idle. Only a balancing pass, some
/// milliseconds later, parts the two. So a thread that finds company moves to a free core itself.
/// No thread stays bound, and the program's own threads are never moved.
class CoreMap {
 public:
  /// One of the manager's own threads, which alone calls.
  class Presence {
   public:
    explicit Presence(CoreMap& map) : map_(map) {}
    Presence(const Presence&) = delete;
    Presence& operator=(const Presence&) = delete;
    ~Presence() { depart(); }

    /// After waking, and now and then while awake.
    void settle();
    /// Before sleeping.
    void depart();

   private:
    CoreMap& map_;
    int core_ = -1;
  };

  CoreMap();

  /// The cores that the manager's threads may use.
  [[nodiscard]] const cpu_set_t& usable() const { return usable_; }

  /// A thread of the program's is busy on its present core, or goes to sleep.
  void note_guest() { set_guest(sched_getcpu()); }
  void forget_guest() { set_guest(-1); }

 private:
  void set_guest(int core) {
    if (guest_.load(std::memory_order_relaxed) != core) {
      guest_.store(core, std::memory_order_relaxed);
    }
  }
  [[nodiscard]] bool is_free(int core) const;
  /// Returns the core that the calling thread is counted on afterwards.
  int move_from(int core);

  int cores_ = 0;  ///< one past the highest that the manager may use
  const cpu_set_t usable_;
  std::atomic<int> guest_{-1};
  std::atomic<std::int64_t> next_move_{0};  ///< none is made before this time
  std::array<std::atomic<std::int16_t>, CPU_SETSIZE> threads_{};
};

}  // namespace ceria::detail
