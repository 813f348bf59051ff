// What a thread does while it has a lane: finding jobs, running them, and resting.

#include "Cpu/workers.hpp"
#include "TaskManager/base/clock.hpp"
#include "TaskManager/base/tuning.hpp"

#include <climits>

namespace ceria::detail {

/// Returns the first job, and queues the others where thieves see them.
Job* Workers::keep_rest(Lane& lane, JobList jobs) {
  if (jobs.size <= 1) {
    return jobs.head;
  }
  Job* first = jobs.take(1).head;
  lane.push(jobs);
  return first;
}

/// Other lanes' inboxes are searched only if `thorough`, since their owners spin on them.
Job* Workers::find(Lane& lane, bool thorough) {
  Job* job = urgent_.load(std::memory_order_relaxed) != 0 ? take_ranked(1) : nullptr;
  job = job != nullptr ? job : lane.pop();
  job = job != nullptr ? job : keep_rest(lane, lane.inbox.take_all());
  job = job != nullptr ? job : keep_rest(lane, gathering_.take_due());
  for (std::size_t step = 1; job == nullptr && step < lanes_.size(); ++step) {
    const std::size_t index = lane.number + step;
    Lane& victim = lanes_[index < lanes_.size() ? index : index - lanes_.size()];
    job = keep_rest(lane, victim.steal());
    job = job != nullptr || !thorough ? job : keep_rest(lane, victim.inbox.take_all());
  }
  if (job == nullptr && ranked_count_.load(std::memory_order_relaxed) != 0) {
    gathering_.hurry();
    job = thorough ? take_ranked(INT_MIN) : find(lane, true);
  }
  return job;
}

Job* Workers::spin(Seat& seat) {
  if (!seat.secure_lane()) {
    return nullptr;
  }
  Lane& lane = *seat.lane;
  lane.state.store(Lane::State::spinning, std::memory_order_relaxed);
  Job* job = nullptr;
  std::int64_t since = 0;
  for (unsigned turn = 1; job == nullptr; ++turn) {
    relax();
    const bool thorough = turn % 256 == 64;
    job = find(lane, thorough);
    if (job == nullptr && thorough) {
      since = since != 0 && !gathering_.pending() ? since : now();
      if (now() - since > tuning::spin_before_sleep || stopping_.load(std::memory_order_relaxed)) {
        break;
      }
      seat.presence.settle();
      std::this_thread::yield();
    }
  }
  lane.state.store(Lane::State::busy);
  seat.expose_lane();
  return job;
}

void Workers::leave(Seat& seat) {
  const bool owned = seat.secure_lane();
  Lane& lane = *std::exchange(seat.lane, nullptr);
  if (Job* job = std::exchange(seat.next, nullptr)) {
    lane.push({job, job, 1});
  }
  seat.presence.depart();
  if (owned) {
    vacate(lane);
  }
  if (has_work()) {
    wake_any();
  }
}

/// With a worker on every core, a busy submitter would push one aside in the middle of a task,
/// and all its successors would wait for a time slice. So the last lane rests meanwhile.
void Workers::make_way(Seat& seat) {
  constexpr std::int64_t rest = 500 * tuning::microsecond;
  const auto submitter_is_busy = [&] {
    if (now() < seat.looked + rest / 2) {
      return false;
    }
    const std::int64_t before = std::exchange(seat.looked, now());
    const std::int64_t earlier = std::exchange(seat.claimed, pace_.claimed());
    return seat.claimed - earlier >= seat.looked - before && fills_cores();
  };
  bool rested = false;
  // Only while another lane is awake, which then takes over this one's jobs.
  while ((spares_a_core() && asleep_ + 1 < lanes_.size()) || submitter_is_busy()) {
    if (!rested && !seat.secure_lane()) {
      return;
    }
    if (Job* job = std::exchange(seat.next, nullptr)) {
      seat.lane->push({job, job, 1});
    }
    seat.lane->push(seat.lane->inbox.take_all());
    if (!std::exchange(rested, true)) {
      seat.presence.depart();
      resting_.store(1, std::memory_order_relaxed);
      seat.lane->state.store(Lane::State::resting);
    }
    std::this_thread::sleep_for(std::chrono::nanoseconds(rest));
  }
  if (rested) {
    seat.presence.settle();
    resting_.store(0, std::memory_order_relaxed);
    seat.lane->state.store(Lane::State::busy);
    seat.expose_lane();
  }
}

void Workers::drain(Lane& lane) {
  Seat seat{this, &lane, &lane, lane.on_arena, CoreMap::Presence(core_map)};
  seat.presence.settle();
  seat.expose_lane();
  Seat* const outer = std::exchange(seat_, &seat);
  unsigned in_place = 0;
  unsigned searches = 0;
  bool first = true;
  while (true) {
    Lane& own = *seat.lane;
    seat.children = &own;
    if (own.number + 1 == cores_ && own.number != 0) {
      make_way(seat);
    }
    Job* job = std::exchange(seat.next, nullptr);
    // A chain gives way to urgent jobs, and now and then to those that have waited.
    if (job != nullptr && (urgent_.load(std::memory_order_relaxed) != 0 || ++in_place % 256 == 0)) {
      JobList jobs = own.inbox.take_all();
      jobs.append(gathering_.take_due());
      jobs.append({job, job, 1});
      own.push(jobs);
      job = nullptr;
    }
    if (job == nullptr) {
      // A job handed to a lane that is stuck in a long task must not wait until all else is done.
      job = find(own, ++searches % 16 == 0);
      const bool was_idle = job == nullptr || std::exchange(first, false);
      job = job != nullptr ? job : spin(seat);
      if (job == nullptr) {
        break;
      }
      if (asleep_.load() != 0 && (was_idle ? has_work() : own.queued.load() != 0)) {
        find_taker();
      }
    }
    job->run(*job);
    if (seat.lane == nullptr || seat.lost_lane()) [[unlikely]] {
      finished_without_lane_.fetch_add(1, std::memory_order_relaxed);
      break;
    }
    seat.lane->finished.store(seat.lane->finished.load(std::memory_order_relaxed) + 1,
                              std::memory_order_relaxed);
  }
  arena_threads_in_use_ -= seat.on_arena ? 1 : 0;
  if (seat.lane != nullptr) {
    leave(seat);
  }
  seat_ = outer;
}

}  // namespace ceria::detail
