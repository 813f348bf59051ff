#include "Gpu/pipeline.hpp"

#include "Gpu/tracing.hpp"

namespace ceria::detail {

using Operation = DeviceJob::Operation;
void Pipeline::add(DeviceJob& job) { ready_.push({job.urgency, job.rank, ++arrivals_, &job}); }

bool Pipeline::idle() const {
  const Accelerator* starving = context_.budget.starving;
  return ready_.empty() && hungry_.empty() && loading_.empty() && in_flight_ == 0 &&
         transfers_.idle() && context_.queues.idle() &&
         (starving == nullptr || context_.accelerator.lost);
}

bool Pipeline::lacks_data(const DeviceJob& job) const {
  return std::ranges::any_of(job.data, [&](const DataAccess& access) {
    return is_data(access) && needs_contents(access) &&
           context_.directory.locate(span_of(access), &context_.accelerator).at_home != 0;
  });
}

Pipeline::Loading::iterator Pipeline::begin_loading(DeviceJob& job) {
  if (spare_.empty()) {
    spare_.emplace_back();
  }
  const auto task = spare_.begin();
  loading_.splice(loading_.end(), spare_, task);
  task->job = &job;
  task->uploads = task->in_place = false;
  task->rounds = 0;
  return task;
}

/// Launches at once a task whose data is where the one before left it.
bool Pipeline::admit_in_place(DeviceJob& job) {
  SmallVector<Replica*, 8> replicas;
  if (job.operation != Operation::launch || job.work->is_built_in() || job.work->reduces ||
      !context_.directory.find_in_place(job.data, context_.accelerator, replicas) ||
      !job.on_start()) {
    return false;
  }
  const auto task = begin_loading(job);
  for (Replica* replica : replicas) {
    if (DeviceBlock* block = task->blocks.emplace_back(static_cast<DeviceBlock*>(replica))) {
      heap_.pin(*block);
    }
  }
  task->in_place = true;
  issuer_.load(*task);
  try_launch(task);
  return true;
}

/// `no` means that the job has gone elsewhere, and `later` that it must stay first in line.
Pipeline::Admitted Pipeline::admit(DeviceJob& job, const Ready& ready) {
  if (admit_in_place(job)) {
    return Admitted::yes;
  }
  // A task is skipped for spoiled data; others pass it on, or have members that do not need it.
  const bool stops = job.operation == Operation::launch || job.operation == Operation::batch;
  if (!job.is_failing()) {
    Directory::Outcome outcome =
        context_.directory.acquire(job.data, &context_.accelerator, job.latch(),
                                   stops ? Directory::Spoiled::stop : Directory::Spoiled::go_on);
    if (!outcome.usable) {
      return Admitted::no;
    }
    if (job.operation == Operation::combine) {
      outcome.spoiled = context_.directory.spoiled_input(job.data);
    }
    if (outcome.spoiled && job.operation != Operation::launch) {
      job.on_refused(nullptr);
      return Admitted::no;
    }
    if (outcome.spoiled) {
      job.on_failure(outcome.spoiled);
    }
  }
  if (!job.is_failing() && chunks_ >= context_.manager.settings.stages && lacks_data(job)) {
    hungry_.push(ready);
    return Admitted::no;
  }
  if (!job.on_start()) {
    job.on_skipped();
    return Admitted::no;
  }
  const auto task = begin_loading(job);
  bool reserved = false;
  try {
    reserved = heap_.reserve(job, task->blocks);
  } catch (...) {
    const FailurePtr failure = local_failure();
    finish_loading(task);
    job.on_refused(failure);
    return Admitted::no;
  }
  if (!reserved) {
    finish_loading(task);
    return Admitted::later;
  }
  issuer_.load(*task);
  chunks_ += task->uploads ? 1 : 0;
  try_launch(task);
  return Admitted::yes;
}

bool Pipeline::admit_ready() {
  // A few at a time, so that transfers are looked after in between.
  constexpr int most = 16;
  Budget& budget = context_.budget;
  const Accelerator* starving = budget.starving.load(std::memory_order_relaxed);
  if (starving != nullptr && starving != &context_.accelerator) {
    heap_.make_room(budget.wanted);
    return false;
  }
  int count = 0;
  while (count < most && in_flight_ + loading_.size() < tuning::launches_in_flight) {
    const bool feed = !hungry_.empty() && chunks_ < context_.manager.settings.stages &&
                      (ready_.empty() || ready_.top() < hungry_.top());
    Line& line = feed ? hungry_ : ready_;
    if (line.empty()) {
      break;
    }
    const Ready first = line.top();
    line.pop();
    if (admit(*first.job, first) == Admitted::later) {
      ready_.push(first);
      return count != 0;
    }
    ++count;
  }
  // The task that was short of memory may have been cancelled, or have failed.
  if (starving != nullptr && ready_.empty()) {
    const Accelerator* self = &context_.accelerator;
    budget.starving.compare_exchange_strong(self, nullptr);
  }
  return count != 0;
}

void Pipeline::finish_loading(Loading::iterator task) {
  heap_.unpin(task->blocks);
  spare_.splice(spare_.begin(), loading_, task);
}

void Pipeline::count_rounds(const DeviceJob& job, std::size_t rounds) {
  const std::size_t launches = job.batch != nullptr ? job.batch->members.size() * rounds
                               : job.operation == Operation::launch ? 1
                                                                    : 0;
  std::atomic<std::uint64_t>& count = context_.counters.tasks;  // no other thread writes it
  count.store(count.load(std::memory_order_relaxed) + launches, std::memory_order_relaxed);
}

bool Pipeline::try_launch(Loading::iterator task) {
  DeviceJob& job = *task->job;
  const auto is_enqueued = [&] {
    return task->rounds == 0 || task->rounds > job.repeat || task->watch->is_over() ||
           job.is_failing();
  };
  if (task->rounds == 0 || !is_enqueued()) {
    // With two stretches of a loop in its queue, the device never waits for the host.
    if (task->rounds == 0 ? !Issuer::is_loaded(*task)
                          : !context_.queues.reached(task->queue, task->earlier_stretch)) {
      return false;
    }
    if (const FailurePtr refusal = issuer_.issue(*task)) {
      chunks_ -= task->uploads ? 1 : 0;
      finish_loading(task);
      job.on_refused(refusal);
      return true;
    }
    if (!is_enqueued()) {
      return true;
    }
  }
  if (job.batch == nullptr || !job.batch->is_loop()) {
    count_rounds(job, job.repeat);
  }
  const bool is_checked = task->watch != nullptr;
  flights_[task->queue].push_back(
      {job.position.number, &job, task->uploads, std::move(task->watch)});
  ++in_flight_;
  finish_loading(task);
  if (!is_checked) {
    job.on_issued();
  }
  return true;
}

void Pipeline::end(const Flight& flight, const FailurePtr& failure) {
  if (failure) {
    flight.job->on_failure(failure);
  }
  if (flight.watch) {
    flight.job->on_issued();
  }
  flight.job->on_done();
}

bool Pipeline::land() {
  // A loop may have ended before it is known to be over, so there may be flights to land anyway.
  bool any = context_.queues.poll();
  if (any && context_.manager.tracer) {
    trace::end_untimed(context_);
  }
  for (std::size_t queue = 0; queue < context_.queues.compute_count(); ++queue) {
    auto& flights = flights_[queue];
    while (!flights.empty() && context_.queues.reached(queue, flights.front().number)) {
      const Watch* watch = flights.front().watch.get();
      if (watch != nullptr && watch->alarm.report->rounds != 0) {
        count_rounds(*flights.front().job, watch->alarm.report->rounds);
      }
      const FailurePtr fault =
          watch != nullptr ? alarms_.read(*watch, *flights.front().job) : nullptr;
      const Flight flight = std::move(flights.front());
      flights.pop_front();
      if (!flights.empty()) {
        prefetch_to_write(&flights.front().job->latch());
      }
      --in_flight_;
      chunks_ -= flight.uploads ? 1 : 0;
      end(flight, fault);
      any = true;
    }
  }
  return any;
}

bool Pipeline::advance() {
  bool any = admit_ready();
  // An event waits for one look at the mail, which may bring what makes it needless. But a stream
  // of tasks in one queue must not keep the others from starting, or from being seen to end.
  if ((!any && transfers_.idle()) || ++turns_ % 64 == 0) {
    context_.queues.seal();
  }
  // Asking the driver costs as much as a launch, so a busy chain does it only now and then.
  if (!any || !transfers_.idle() || turns_ % 8 == 0) {
    any |= land();
  }
  any |= transfers_.advance();
  for (auto task = loading_.begin(); task != loading_.end();) {
    any |= try_launch(task++);
  }
  if (!any) {
    context_.queues.seal();
  }
  return any;
}

void Pipeline::abandon(const FailurePtr& failure) {
  context_.queues.abandon();
  context_.directory.lose(context_.accelerator, failure);
  transfers_.abandon(failure);
  Sure<std::vector, DeviceJob*> unstarted;
  for (const Reservation& task : loading_) {
    unstarted.push_back(task.job);
  }
  loading_.clear();
  for (auto* line : {&ready_, &hungry_}) {
    for (; !line->empty(); line->pop()) {
      unstarted.push_back(line->top().job);
    }
  }
  // Whatever was unpinned above is listed as stale, and nobody will collect it.
  context_.directory.lose(context_.accelerator, failure);
  const Accelerator* self = &context_.accelerator;
  context_.budget.starving.compare_exchange_strong(self, nullptr);
  for (auto& flights : flights_) {
    for (const Flight& flight : std::exchange(flights, {})) {
      end(flight, failure);
    }
  }
  in_flight_ = chunks_ = 0;
  heap_.write_off();
  for (DeviceJob* job : unstarted) {
    job->on_refused(failure);
  }
}

}  // namespace ceria::detail
