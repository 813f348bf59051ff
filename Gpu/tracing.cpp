#include "Gpu/tracing.hpp"

#include "TaskManager/base/clock.hpp"
#include "TaskManager/base/persist.hpp"
#include "TaskManager/base/text.hpp"
#include "TaskManager/base/work_key.hpp"

namespace ceria::detail::trace {
namespace {

Row row_of(const DeviceContext& context, std::size_t queue) {
  return {static_cast<std::uint16_t>(first_device_group + context.accelerator.index),
          static_cast<std::uint16_t>(queue)};
}

/// The rounds of a loop that a slice is of. Only their end tells how many of them have run.
struct LoopRounds {
  std::shared_ptr<const Watch> watch;
  std::size_t first = 0;
  std::size_t count = 1;

  [[nodiscard]] std::size_t run() const {
    return watch && watch->is_over()
               ? std::clamp(watch->alarm.report->rounds, first, first + count) - first
               : count;
  }
};

LoopRounds loop_rounds(const Reservation& task, std::size_t first, std::size_t count) {
  return {task.job->batch->is_loop() ? task.watch : nullptr, task.rounds + first, count};
}

/// `ready` is when the operation could have begun, for all that Ceria knows. The slice's amount is
/// that of one round.
Queues::Timing slice_timing(DeviceContext& context, Slice slice, std::int64_t ready,
                            Queues::Timing then, LoopRounds rounds = {}) {
  UntimedRun& run = context.untimed.at(slice.row.index);
  return [&tracer = *context.manager.tracer, &run, earlier = std::exchange(run.slices, {}), slice,
          ready, then = std::move(then), rounds = std::move(rounds)](Interval interval) mutable {
    place_untimed(earlier, std::exchange(run.timed_end, interval.end), interval.begin, ready);
    for (const Slice& untimed : earlier) {
      persist([&] { tracer.add(untimed); });
    }
    slice.begin = interval.begin;
    slice.end = interval.end;
    if (const std::size_t count = rounds.run(); count != 0) {
      slice.amount *= count;
      persist([&] { tracer.add(slice); });
    }
    if (then) {
      then(interval);
    }
  };
}

/// 0 for all but a whole task of a kernel.
std::uint64_t length_key(const DeviceJob& job) {
  return job.operation == DeviceJob::Operation::launch && job.work->kernel && !job.is_piece
             ? work_key(job.work->kernel.get(), job.work->range.count())
             : 0;
}

/// The first few different names among the members.
std::string name_of_batch(const Batch& batch) {
  constexpr std::size_t most = 4;
  std::vector<std::string> names;
  for (const Batch::Member& member : batch.members) {
    std::string name = member.work->label();
    if (std::find(names.begin(), names.end(), name) != names.end()) {
      continue;
    }
    if (names.size() == most) {
      return comma_list(names) + ", ...";
    }
    names.push_back(std::move(name));
  }
  return comma_list(names);
}

}  // namespace

void name_queues(const DeviceContext& context) {
  Tracer* tracer = context.manager.tracer.get();
  if (tracer == nullptr) {
    return;
  }
  const DeviceInfo& info = context.accelerator.info();
  const Queues& queues = context.queues;
  for (std::size_t queue = 0; queue < queues.count(); ++queue) {
    tracer->name_row(row_of(context, queue), device_text(info),
                     queue < queues.compute_count() ? text("queue ", queue)
                     : queue == queues.upload()     ? "uploads"
                                                    : "downloads");
  }
}

bool wants_timing(const DeviceContext& context) {
  Tracer* tracer = context.manager.tracer.get();
  if (tracer != nullptr && tracer->full()) {
    persist([&] { tracer->add(Slice{}); });
    return false;
  }
  return tracer != nullptr;
}

Queues::Timing transfer_timing(DeviceContext& context, std::size_t queue, Category category,
                               std::size_t bytes, const Queues::Timing& then) {
  const Slice slice{.amount = bytes, .row = row_of(context, queue), .category = category};
  return persist([&] { return slice_timing(context, slice, INT64_MAX, then); });
}

Queues::Timing launch_timing(DeviceContext& context, const Reservation& task, bool waits,
                             Queues::Timing then) {
  const DeviceJob& job = *task.job;
  Tracer& tracer = *context.manager.tracer;
  Slice slice{.task = job.number(), .row = row_of(context, task.queue)};
  if (job.batch != nullptr) {
    slice.name = tracer.keep(name_of_batch(*job.batch));
    slice.amount = job.batch->members.size();
  } else {
    slice.name = tracer.keep(job.name());
  }
  if (const std::uint64_t key = length_key(job); key != 0) {
    then = [&lengths = context.lengths, key, next = std::move(then)](Interval interval) {
      lengths.enter(key, interval.end - interval.begin);
      if (next) {
        next(interval);
      }
    };
  }
  return slice_timing(
      context, slice, waits ? INT64_MAX : now(), std::move(then),
      job.batch != nullptr ? loop_rounds(task, 0, rounds_at_once(job)) : LoopRounds{});
}

Queues::Timing member_timing(DeviceContext& context, const Reservation& task, const Work& member,
                             std::size_t round) {
  return slice_timing(context,
                      {.name = context.manager.tracer->keep(member.label()),
                       .task = task.job->number(),
                       .amount = 1,
                       .row = row_of(context, task.queue)},
                      INT64_MAX, nullptr, loop_rounds(task, round, 1));
}

bool may_estimate(const DeviceContext& context, std::size_t queue, const DeviceJob& job) {
  // On a device that is the CPU, time stamps cost next to nothing.
  return context.accelerator.info().type != DeviceType::cpu &&
         context.untimed.at(queue).slices.size() < tuning::untimed_launches &&
         context.lengths.find(length_key(job)) > 0;
}

void note_untimed(DeviceContext& context, DeviceJob& job) {
  UntimedRun& run = context.untimed.at(job.position.queue);
  const std::int64_t time = now();
  run.last = job.position.number;
  run.slices.push_back({.begin = time,
                        .end = time + context.lengths.find(length_key(job)),
                        .name = context.manager.tracer->keep(job.name()),
                        .task = job.number(),
                        .row = row_of(context, job.position.queue),
                        .estimated = true});
}

void end_untimed(DeviceContext& context) {
  for (std::size_t queue = 0; queue < context.queues.compute_count(); ++queue) {
    UntimedRun& run = context.untimed.at(queue);
    if (run.slices.empty() || !context.queues.reached(queue, run.last)) {
      continue;
    }
    place_untimed(run.slices, run.timed_end, now(), INT64_MAX);
    for (const Slice& slice : std::exchange(run.slices, {})) {
      persist([&] { context.manager.tracer->add(slice); });
      run.timed_end = slice.end;
    }
  }
}

}  // namespace ceria::detail::trace
