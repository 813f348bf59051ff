#pragma once

#include "tests/support/fake_device.hpp"

#include <ceria/error.hpp>

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>
#include <random>

namespace ceria::fake {

inline constexpr std::size_t lane_count = 9;
inline constexpr std::size_t foreign_lane = lane_count - 1;

/// For each queue, how many of its operations are certain to have ended.
struct Clock : std::array<std::uint64_t, lane_count> {
  Clock() : array{} {}
  void join(const Clock& other) {
    std::transform(begin(), end(), other.begin(), begin(),
                   [](std::uint64_t a, std::uint64_t b) { return std::max(a, b); });
  }
  [[nodiscard]] bool covers(const Clock& other) const {
    return std::equal(begin(), end(), other.begin(), std::greater_equal<>());
  }
};

/// The last operations of each queue on one resource.
struct Uses {
  Clock any;
  Clock writes;
};

struct Entry {
  detail::Signature signature;
  Body body;
};

/// The state behind a fake device: its queues, and the books on everything else.
class Machine {
 public:
  struct Lane {
    Machine* machine = nullptr;
    std::size_t index = 0;
    Clock clock;  ///< what its latest operation follows, itself included
    std::uint64_t flushed = 0;
    std::uint64_t ended = 0;
    std::array<std::size_t, op_count> use{};
    std::deque<std::pair<Clock, std::function<void()>>> waiting;
  };
  struct Pinned {
    std::size_t bytes;
    Uses* uses;
  };
  struct Fault {
    std::size_t first = 0, end = 0;
  };

  explicit Machine(const Options& given) : options(given), random_(given.seed) {
    for (std::size_t index = 0; index < lane_count; ++index) {
      lanes[index].machine = this;
      lanes[index].index = index;
    }
  }

  void require(bool condition, const char* breach) {
    if (!condition && collecting) {
      breaches.emplace_back(breach);
    } else if (!condition) {
      ADD_FAILURE() << "fake device: " << breach;
    }
  }

  void check_present() const {
    if (lost) {
      throw Error(ErrorCode::device_lost, "the fake device has vanished");
    }
  }

  void lose() {
    lost = true;
    for (Lane& lane : lanes) {
      lane.waiting.clear();
    }
    counts.queued = 0;
  }

  /// Counts a call, and throws if it is to fail.
  void begin(Op op) {
    const auto kind = static_cast<std::size_t>(op);
    const std::size_t number = ++counts.calls.at(kind);
    if (vanish_at != 0 && counts.all_calls() == vanish_at) {
      ++counts.injected;
      lose();
    }
    check_present();
    if (number >= faults.at(kind).first && number < faults.at(kind).end) {
      ++counts.injected;
      const bool memory = op == Op::allocate || op == Op::allocate_pinned;
      throw Error(memory ? ErrorCode::out_of_memory : ErrorCode::device_error,
                  "the fake device was told to fail");
    }
  }

  void enqueue(std::size_t queue, std::function<void()> work) {
    Lane& lane = lanes.at(queue);
    lane.clock.join(seen);
    lane.waiting.emplace_back(lane.clock, std::move(work));
    ++lane.clock[queue];
    ++counts.queued;
    if (queue == foreign_lane || options.api == Api::cuda) {
      lane.flushed = lane.clock[queue];
    }
  }

  /// Enters the queue's latest operation as a user.
  void use(std::size_t queue, Uses& uses, bool write) {
    const Clock& clock = lanes.at(queue).clock;
    require(clock.covers(write ? uses.any : uses.writes),
            "two queues use one allocation in no fixed order, and one of them writes");
    uses.any[queue] = clock[queue];
    uses.writes[queue] = write ? clock[queue] : uses.writes[queue];
  }

  /// For a resource that is being destroyed.
  void retire(const Uses& uses, const char* breach) {
    if (!lost && !seen.covers(uses.any)) {
      require(false, breach);
      drain();
    }
  }

  /// Runs a few operations, or none.
  void advance() {
    for (std::uint64_t steps = random_() % 6; !held && steps != 0 && step(false); --steps) {
    }
  }

  void drain() {
    while (step(true)) {
    }
    for (const Lane& lane : lanes) {
      seen.join(lane.clock);
    }
  }

  const Options options;
  /// Guards everything. A native call enqueues while it is held.
  std::recursive_mutex mutex;
  std::array<Lane, lane_count> lanes;
  std::size_t queues = 0;
  Clock seen;  ///< what the host has been told
  Counts counts;
  std::array<Fault, op_count> faults;
  std::size_t vanish_at = 0;
  bool lost = false;
  bool held = false;
  bool collecting = false;
  std::vector<std::string> breaches;
  std::multimap<std::string, std::shared_ptr<const Entry>> kernels;  ///< by file
  std::map<const std::byte*, Pinned> pinned;
  std::map<const std::byte*, std::size_t> foreign;

 private:
  /// One queue is favoured for a while, so that it gets far ahead of the others.
  bool step(bool unflushed_too) {
    favoured_ = random_() % 4 == 0 ? random_() % lane_count : favoured_;
    Clock ended;
    for (const Lane& lane : lanes) {
      ended[lane.index] = lane.ended;
    }
    for (std::size_t turn = 0; turn < lane_count; ++turn) {
      Lane& lane = lanes[(favoured_ + turn) % lane_count];
      if (lane.waiting.empty() || (lane.ended >= lane.flushed && !unflushed_too) ||
          !ended.covers(lane.waiting.front().first)) {
        continue;
      }
      const std::function<void()> work = std::move(lane.waiting.front().second);
      lane.waiting.pop_front();
      --counts.queued;
      try {
        work();
        ++lane.ended;
      } catch (const std::exception&) {
        lose();
      }
      return true;
    }
    return false;
  }

  std::minstd_rand random_;
  std::size_t favoured_ = 0;
};

struct Lock : std::lock_guard<std::recursive_mutex> {
  explicit Lock(std::recursive_mutex& mutex) : lock_guard(mutex) { ++driver_depth; }
  ~Lock() { --driver_depth; }
};

/// A resource that is counted while it lives, and must not die while queued work uses it.
template <class Base, std::size_t Counts::*Live>
struct Counted : Base {
  explicit Counted(std::shared_ptr<Machine> owner) : machine(std::move(owner)) {
    ++(machine->counts.*Live);
  }
  ~Counted() override {
    const Lock lock(machine->mutex);
    machine->retire(uses, "memory or a graph is freed while queued work may use it");
    --(machine->counts.*Live);
    if (release) {
      release();
    }
  }

  std::shared_ptr<Machine> machine;
  Uses uses;
  std::function<void()> release;
};

struct Memory : Counted<detail::DeviceMemory, &Counts::allocations> {
  using Counted::Counted;
  ~Memory() override {
    const Lock lock(machine->mutex);
    uses = adopted ? Uses{} : uses;
  }

  std::span<std::byte> bytes;
  bool adopted = false;  ///< the program's own, which is used where it lies and is not freed here
};

struct Event : Counted<detail::Event, &Counts::events> {
  using Counted::Counted;
  std::size_t queue = 0;
  Clock clock;
  std::shared_ptr<detail::Interval> interval;
};

struct BuiltKernel : Counted<detail::CompiledKernel, &Counts::kernels> {
  using Counted::Counted;
  std::shared_ptr<const Entry> kernel;
};

/// Work with the memory that it uses, and whether it writes that.
struct Operation {
  std::function<void()> work;
  std::vector<std::pair<Uses*, bool>> uses;
};

struct Graph : Counted<detail::DeviceGraph, &Counts::graphs> {
  using Counted::Counted;
  std::vector<Operation> launches;
};

}  // namespace ceria::fake
