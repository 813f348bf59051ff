#include "Cpu/arena.hpp"

#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include <deque>
#include <thread>

namespace ceria::detail {
namespace {
constinit thread_local const tbb::task_arena* own_arena = nullptr;
}

// With every slot reserved, oneTBB adds no threads of its own and does not cap the count at the
// cores less one. An arena of a single slot would get a thread of oneTBB's for enqueued work.
struct Arena::State {
  /// A thread takes part in the arena by waiting for a group that `open` keeps from ending.
  struct Member {
    tbb::task_group group;
    tbb::task_handle open = group.defer([] {});
    std::thread thread;
  };

  explicit State(int slots) : arena(slots, static_cast<unsigned>(slots)) { arena.initialize(); }
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() { stop(); }

  void stop() {
    for (Member& member : members) {
      member.open = {};
    }
    for (Member& member : members) {
      if (member.thread.joinable()) {
        member.thread.join();
      }
    }
    members.clear();
  }

  tbb::task_arena arena;
  std::deque<Member> members;
};

Arena::Arena(const Topology& topology, std::size_t threads)
    : state_(std::make_unique<State>(std::max(2, static_cast<int>(threads)))) {
  for (std::size_t index = 0; index < threads; ++index) {
    State::Member& member = state_->members.emplace_back();
    member.thread = std::thread([&arena = state_->arena, &member, topology, index, threads] {
      pthread_setname_np(pthread_self(), "ceria-worker");
      own_arena = &arena;
      topology.bind(index, threads);
      arena.execute([&] { member.group.wait(); });
    });
  }
}

Arena::~Arena() = default;

void Arena::enqueue(Job& job) {
  state_->arena.enqueue([&job] { job.run(job); });
}

bool Arena::owns_thread() const { return own_arena == &state_->arena; }

void Arena::stop() { state_->stop(); }

}  // namespace ceria::detail
