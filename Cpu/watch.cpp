// The watching thread, which finds threads for jobs that wait behind sleeping tasks.

#include "Cpu/workers.hpp"
#include "TaskManager/base/tuning.hpp"

namespace ceria::detail {

// The watcher marks itself as parked before it looks for activity a last time, and whoever begins
// some calls this afterwards: one of the two sees the other.
void Workers::rouse_watcher() {
  if (watcher_parked_.load() && watcher_parked_.exchange(false)) {
    watcher_bell_.set();
  }
}

void Workers::watch() {
  is_watcher_ = true;
  Stall lanes;
  Stall io;
  while (true) {
    watcher_bell_.reset();
    watcher_parked_ = true;
    if (asleep_ == lanes_.size() && !has_work() && !io_.has_backlog() && !stopping_) {
      watcher_bell_.sleep();
      watcher_bell_.reset();
    }
    watcher_parked_ = false;
    if (stopping_) {
      return;
    }
    watcher_bell_.sleep(std::min(lanes.next_look(), io.next_look()));
    try {
      watch_io(io);
      watch_lanes(lanes);
    } catch (const std::bad_alloc&) {
      // There may be memory for the next look.
    }
  }
}

void Workers::watch_io(Stall& stall) {
  if (!io_.has_backlog()) {
    stall.clear();
  } else if (stall.look(io_.thread_ids(), io_.finished())) {
    for (JobList left = io_.exceed_limit(); left.size != 0;) {
      post(*left.take(1).head, Handover::shared);
    }
  }
}

void Workers::watch_lanes(Stall& stall) {
  if (!has_work()) {
    stall.clear();
    return;
  }
  wake_any();  // a thread that could not be started before may start now
  std::vector<pid_t> holders(lanes_.size());
  std::vector<pid_t> threads;
  std::uint64_t finished = finished_without_lane_.load(std::memory_order_relaxed);
  bool requested = false;
  for (Lane& lane : lanes_) {
    finished += lane.finished.load(std::memory_order_relaxed);
    holders[lane.number] = lane.holder.load();
    if (holders[lane.number] != 0) {
      threads.push_back(holders[lane.number]);
    } else if (lane.request.open) {
      requested = true;
    } else if (const Lane::State state = lane.state.load();
               state != Lane::State::asleep && state != Lane::State::resting) {
      stall.clear();
      return;
    }
  }
  if (requested) {  // the arena's threads are inside oneTBB algorithms
    arena_.hurry();
    const std::vector<pid_t> helpers = arena_.thread_ids();
    threads.insert(threads.end(), helpers.begin(), helpers.end());
  }
  if (!stall.look(threads, finished)) {
    return;
  }
  const bool lacked_threads = threads.empty();
  for (Lane& lane : lanes_) {
    divert(lane);
    if (pid_t holder = holders[lane.number];
        holder != 0 && lane.holder.compare_exchange_strong(holder, 0)) {
      vacate(lane);
      wake(lane);
    }
  }
  if (lacked_threads && stall.duration() > tuning::stalled_without_threads) {
    fail_ready_tasks();
  }
}

/// The sleeping tasks may be waiting for the ready ones, and no thread can be had to run those.
/// Failed, they run none of their code, and so this thread can end them. A job that is no node,
/// such as a graph's plain step, cannot be failed from here: it runs, and any wait in it throws.
void Workers::fail_ready_tasks() {
  FailurePtr failure;
  try {
    Thread::throw_refused(spares_.name());
  } catch (const Error&) {
    failure = current_failure();
  }
  while (asleep_ == lanes_.size()) {
    Job* job = find(lanes_.front(), true);
    if (job == nullptr) {
      return;
    }
    fail_job(*job, failure);
    job->run(*job);
  }
}

}  // namespace ceria::detail
