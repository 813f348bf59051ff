#include "Cpu/workers.hpp"

#include "TaskManager/base/tuning.hpp"

namespace ceria::detail {
namespace {

/// Enough for many files at once; blocked in Ceria's own waits, a thread does not count. More are
/// added only when all of these are stuck.
constexpr std::size_t io_threads = 64;

}  // namespace

constinit thread_local bool Workers::is_watcher_ = false;
constinit thread_local Seat* Workers::seat_ = nullptr;

Workers::Workers(const Topology& topology, std::size_t count)
    : cores_(topology.usable_cores()),
      lanes_(count),
      arena_(topology, core_map.usable(), count),
      spares_("ceria-spare", SIZE_MAX / 2, core_map, false),
      io_("ceria-io", io_threads, core_map, true),
      asleep_(count) {
  for (std::size_t index = 0; index < count; ++index) {
    lanes_[index].workers = this;
    lanes_[index].number = index;
    lanes_[index].run = [](Job& job) noexcept {
      auto& lane = static_cast<Lane&>(job);
      lane.workers->drain(lane);
    };
    lanes_[index].request.lane = &lanes_[index];
    lanes_[index].request.run = [](Job& job) noexcept {
      Lane& lane = *static_cast<Lane::Request&>(job).lane;
      if (lane.request.open.exchange(false)) {
        lane.workers->drain(lane);
      } else {
        --lane.workers->withdrawn_;
      }
    };
  }
  watcher_ = Thread::start("ceria-watch", core_map.usable(), [this] { watch(); });
}

Seat* Workers::own_seat() const {
  return seat_ != nullptr && seat_->workers == this ? seat_ : nullptr;
}

bool Workers::claim(Lane& lane) {
  Lane::State expected = Lane::State::asleep;
  if (lane.state.load() != expected ||
      !lane.state.compare_exchange_strong(expected, Lane::State::busy)) {
    return false;
  }
  --asleep_;
  return true;
}

/// Marks a lane that has no thread as free to be claimed.
void Workers::vacate(Lane& lane) {
  ++asleep_;
  lane.state.store(Lane::State::asleep);
}

/// Without a thread the lane goes back to sleep. Other lanes take its jobs, or the watcher tries
/// again.
void Workers::give_to_spare(Lane& lane) {
  lane.on_arena = false;
  if (!spares_.post(lane)) {
    vacate(lane);
  }
}

/// Gives a lane that still waits for a thread of the arena to a spare one.
void Workers::divert(Lane& lane) {
  if (lane.request.open.exchange(false)) {
    ++withdrawn_;
    --arena_threads_in_use_;
    give_to_spare(lane);
  }
}

bool Workers::wake(Lane& lane) {
  if (!claim(lane)) {
    return false;
  }
  lane.on_arena = ++arena_threads_in_use_ <= lanes_.size() && blocked_helpers_ == 0;
  if (lane.on_arena) {
    lane.request.open = true;
    const bool enqueued = arena_.enqueue(lane.request);
    if (!enqueued || blocked_helpers_ != 0) {
      divert(lane);
    }
    withdrawn_ -= enqueued ? 0 : 1;  // this request will never run
  } else {
    --arena_threads_in_use_;
    give_to_spare(lane);
  }
  rouse_watcher();
  return true;
}

// A job is queued before this looks for a sleeper, and a lane is marked asleep before its thread
// looks for jobs a last time: one of the two sees the other.
void Workers::wake_any() {
  if (asleep_.load() != 0) {
    static_cast<void>(
        std::any_of(lanes_.begin(), lanes_.end(), [&](Lane& lane) { return wake(lane); }));
  }
}

// Waking costs the caller microseconds. A lane that spins will take the job instead, and calls this
// in turn if it leaves work behind.
void Workers::find_taker() {
  const auto spins = [](const Lane& lane) { return lane.state.load() == Lane::State::spinning; };
  if (asleep_.load() != 0 && std::none_of(lanes_.begin(), lanes_.end(), spins)) {
    wake_any();
  }
}

void Workers::post_ranked(Job& job) {
  {
    const std::lock_guard lock(ranked_lock_);
    urgent_ += job.priority > 0 ? 1 : 0;
    ++ranked_count_;
    ranked_.push(job);
  }
  wake_any();
}

Job* Workers::take_ranked(int least_priority) {
  const std::lock_guard lock(ranked_lock_);
  if (ranked_.size() == 0 || ranked_.top_priority() < least_priority) {
    return nullptr;
  }
  urgent_ -= ranked_.top_priority() > 0 ? 1 : 0;
  --ranked_count_;
  return &ranked_.pop();
}

void Workers::post_from_outside(Job& job) {
  static constinit thread_local std::size_t turn = 0;
  std::size_t index = (job.lane != Job::any_lane ? job.lane : ++turn) % lanes_.size();
  // A lane that is awake starts sooner than the data's own would.
  if (const std::size_t asleep = asleep_.load(std::memory_order_relaxed);
      asleep != 0 && asleep < lanes_.size()) {
    for (std::size_t step = 0; step < lanes_.size(); ++step) {
      const std::size_t other = (index + step) % lanes_.size();
      if (lanes_[other].state.load(std::memory_order_relaxed) == Lane::State::spinning &&
          lanes_[other].inbox.empty()) {
        index = other;
        break;
      }
    }
  }
  if (index + 1 == cores_ &&
      lanes_[index].state.load(std::memory_order_relaxed) == Lane::State::resting) {
    index = ++turn % index;
  }
  deliver(lanes_[index], job);
}

void Workers::deliver(Lane& lane, Job& job) {
  lane.inbox.push(job);
  const bool crowded = lane.state.load() != Lane::State::spinning;
  if (crowded && !wake(lane)) {
    wake_any();
  }
}

/// Hands a job to its own lane, unless that is occupied.
bool Workers::deliver_if_idle(Job& job) {
  Lane& lane = lanes_[job.lane % lanes_.size()];
  const Lane::State state = lane.state.load(std::memory_order_relaxed);
  const bool idle = state == Lane::State::spinning || state == Lane::State::asleep;
  if (idle) {
    deliver(lane, job);
  }
  return idle;
}

void Workers::note_wait() {
  pace_.note_wait(cores_);
  gathering_.hurry();
}

std::size_t Workers::own_lane() const {
  const Seat* seat = own_seat();
  return seat != nullptr ? seat->children->number : 0;
}

void Workers::post(Job& job, Handover handover) {
  Seat* seat = own_seat();
  if (job.priority != 0) [[unlikely]] {
    post_ranked(job);
    return;
  }
  if (handover == Handover::submitted && pace_.bursting()) {
    if (gathering_.add(job, tuning::gather_for)) {
      find_taker();
    }
    return;
  }
  if (handover == Handover::helper && deliver_if_idle(job)) {
    return;
  }
  if (seat != nullptr && (handover == Handover::child || handover == Handover::helper)) {
    seat->children->push_child(job);
    find_taker();
    return;
  }
  if (seat == nullptr || seat->lane == nullptr) {
    post_from_outside(job);
    return;
  }
  const bool ending = handover == Handover::successor;
  const bool at_home = job.lane != Job::any_lane && job.lane % lanes_.size() == seat->lane->number;
  Job* queued = &job;
  if (ending && (seat->next == nullptr || at_home)) {
    queued = std::exchange(seat->next, &job);
  }
  if (queued != nullptr) {
    seat->lane->push({queued, queued, 1});
    find_taker();
  }
}

void Workers::post_io(Job& job) {
  if (!io_.post(job)) {
    post(job, Handover::shared);  // with no thread to be had, a worker must do
  }
  if (io_.has_backlog()) {
    rouse_watcher();
  }
}

Job* Workers::take_child(bool (*wanted)(const Job&, const void*), const void* context) {
  constexpr std::size_t depth = 16;
  const Seat* seat = own_seat();
  if (seat == nullptr) {
    return nullptr;
  }
  Lane& lane = *seat->children;
  const std::lock_guard lock(lane.lock);
  const std::size_t size = lane.children.size();
  for (std::size_t index = size; index-- > lane.stolen && size - index <= depth;) {
    if (wanted(*lane.children[index], context)) {
      return lane.take_child(index);
    }
  }
  return nullptr;
}

bool Workers::has_work() const {
  return ranked_count_.load() != 0 || gathering_.pending() ||
         std::any_of(lanes_.begin(), lanes_.end(), [](const Lane& lane) {
           return !lane.inbox.empty() || lane.queued.load() != 0;
         });
}

void Workers::begin_blocking() {
  if (is_watcher_) {
    Thread::throw_refused(spares_.name());  // it runs a job only for want of any other thread
  }
  if (Seat* seat = own_seat(); seat != nullptr && seat->lane != nullptr) {
    leave(*seat);
  } else if (ThreadPool::current() == &io_) {
    io_.count_blocked(1);
  } else if (seat == nullptr && arena_.owns_thread()) {
    ++blocked_helpers_;
    for (Lane& lane : lanes_) {
      divert(lane);
    }
  }
}

void Workers::end_blocking() {
  if (Seat* seat = own_seat()) {
    // With none free it finishes its task beside the workers, and then stands down.
    const auto lane =
        std::find_if(lanes_.begin(), lanes_.end(), [&](Lane& free) { return claim(free); });
    seat->lane = lane != lanes_.end() ? &*lane : nullptr;
    if (seat->lane != nullptr) {
      seat->expose_lane();
      rouse_watcher();
    }
    seat->presence.settle();
  } else if (ThreadPool::current() == &io_) {
    io_.count_blocked(-1);
  } else if (arena_.owns_thread()) {
    --blocked_helpers_;
  }
}

void Workers::stop() {
  stopping_ = true;
  watcher_bell_.set();
  watcher_.join();
  io_.stop();
  while (asleep_ != lanes_.size() || has_work() || withdrawn_ != 0) {
    std::this_thread::yield();
  }
  arena_.stop();
  spares_.stop();
}

}  // namespace ceria::detail
