#include "Cpu/arena.hpp"

#include "TaskManager/base/clock.hpp"
#include "TaskManager/base/persist.hpp"
#include "TaskManager/base/signal.hpp"
#include "TaskManager/base/thread.hpp"
#include "TaskManager/base/tuning.hpp"

#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include <algorithm>
#include <atomic>
#include <deque>

namespace ceria::detail {
namespace {
constinit thread_local const tbb::task_arena* own_arena = nullptr;

/// The arenas that exist, and the process that made them.
constinit std::atomic<std::size_t> arenas{0};
constinit std::atomic<pid_t> arenas_process{0};

/// oneTBB lists sleeping threads by nodes on their stacks. A forked child inherits the list without
/// the threads, and gives those stacks to its own, after which waking one would never end.
bool has_inherited_arenas() { return arenas != 0 && arenas_process != getpid(); }

}  // namespace

// With every slot reserved, oneTBB adds no threads of its own and does not cap the count at the
// cores less one. Its specification forbids `enqueue` on such an arena, so jobs do not go through
// it.
struct Arena::State {
  /// An idle thread takes part in the arena by waiting for a group that `open` keeps from ending.
  struct Member {
    void wake() { *open.lock() = {}; }

    tbb::task_group group;
    Guarded<tbb::task_handle> open;
    Signal started;
    pid_t id = 0;  ///< set if the thread has got into the arena
    Thread thread;
  };
  struct Queues {
    std::vector<Job*> jobs;
    std::vector<Member*> idle;  ///< the last may still be awake
    std::size_t to_warm = 0;    ///< sleeping threads that are to wake, in case more jobs come
    bool stopping = false;
  };

  explicit State(std::size_t slots) : arena(static_cast<int>(slots), static_cast<unsigned>(slots)) {
    arena.initialize();
    const auto locked = queues.lock();
    locked->jobs.reserve(2 * slots);
    locked->idle.reserve(slots);
    arenas_process = getpid();
    ++arenas;
  }
  ~State() {
    stop();
    --arenas;
  }

  /// A job after a quiet time is usually the first of many, whose submitter should not have to wake
  /// a thread for each. So the threads wake each other, and then look for work in oneTBB a while.
  void warm_others(bool has_slept) {
    for (int turn = 0; has_slept && turn < 2; ++turn) {
      auto locked = queues.lock();
      const bool has_job = !locked->jobs.empty();
      locked->to_warm = has_job && locked->to_warm == 0 ? locked->idle.size() : locked->to_warm;
      locked->to_warm = std::min(locked->to_warm, locked->idle.size());
      if (locked->to_warm == 0) {
        return;
      }
      --locked->to_warm;
      Member& coldest = *locked->idle.front();
      locked->idle.erase(locked->idle.begin());
      locked.unlock();
      coldest.wake();
      has_slept = !has_job;
    }
  }

  void serve(Member& member) {
    while (true) {
      if (const auto open = member.open.lock(); !*open) {
        *open = persist([&] { return member.group.defer([] {}); });
      }
      auto locked = queues.lock();
      if (!locked->jobs.empty()) {
        Job& job = *locked->jobs.front();
        locked->jobs.erase(locked->jobs.begin());
        locked.unlock();
        job.run(job);
        continue;
      }
      const bool stopping = locked->stopping;
      if (!stopping) {
        locked->idle.push_back(&member);
      }
      locked.unlock();
      if (stopping) {
        member.wake();
      }
      const std::int64_t idle_since = now();
      member.group.wait();
      if (stopping) {
        return;
      }
      warm_others(now() - idle_since > tuning::spin_before_sleep);
    }
  }

  void take_part(Member& member) {
    try {
      arena.execute([&] {
        member.id = gettid();
        member.started.set();
        serve(member);
      });
    } catch (const std::bad_alloc&) {
      member.started.set();
    }
  }

  /// False if no thread is idle.
  bool wake_one() {
    auto locked = queues.lock();
    if (locked->idle.empty()) {
      return false;
    }
    Member& member = *locked->idle.back();
    locked->idle.pop_back();
    locked.unlock();
    member.wake();
    return true;
  }

  void stop() {
    queues.lock()->stopping = true;
    while (wake_one()) {
    }
    for (Member& member : members) {
      member.thread.join();
    }
    members.clear();
  }

  tbb::task_arena arena;
  std::deque<Member> members;
  alignas(cache_line) Guarded<Queues, SpinLock> queues;
};

Arena::Arena(const Topology& topology, const cpu_set_t& cores, std::size_t threads) {
  constexpr const char* name = "ceria-worker";
  if (has_inherited_arenas()) {
    return;
  }
  try {
    // oneTBB notes the floating-point mode of whoever makes an arena, and sets it on all who enter.
    const ThreadDefaults as_a_worker(cores);
    state_ = std::make_unique<State>(threads);
    for (std::size_t index = 0; index < threads; ++index) {
      State::Member& member = state_->members.emplace_back();
      member.thread =
          Thread::start(name, cores, [&state = *state_, &member, topology, index, threads] {
            own_arena = &state.arena;
            topology.bind(index, threads);
            state.take_part(member);
          });
    }
  } catch (const std::exception&) {
    Thread::throw_refused(name);
  }
  for (State::Member& member : state_->members) {
    member.started.sleep();
    if (member.id == 0) {
      Thread::throw_refused(name);
    }
  }
}

Arena::~Arena() = default;

bool Arena::enqueue(Job& job) {
  if (!state_) {
    return false;
  }
  try {
    state_->queues.lock()->jobs.push_back(&job);
  } catch (const std::bad_alloc&) {
    return false;
  }
  state_->wake_one();
  return true;
}

void Arena::hurry() {
  const auto has_jobs = [&] { return state_ && !state_->queues.lock()->jobs.empty(); };
  while (has_jobs() && state_->wake_one()) {
  }
}

std::vector<pid_t> Arena::thread_ids() const {
  if (!state_) {
    return {};
  }
  std::vector<pid_t> ids(state_->members.size());
  std::transform(state_->members.begin(), state_->members.end(), ids.begin(),
                 [](const State::Member& member) { return member.id; });
  return ids;
}

bool Arena::owns_thread() const { return state_ && own_arena == &state_->arena; }

void Arena::stop() {
  if (state_) {
    state_->stop();
  }
}

}  // namespace ceria::detail
