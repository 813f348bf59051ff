#include "Gpu/tracing.hpp"

#include "TaskManager/core.hpp"
#include "TaskManager/graph/batch.hpp"
#include "TaskManager/support/text.hpp"
#include "TaskManager/support/work_key.hpp"
#include "TaskManager/trace/hooks.hpp"

namespace ceria::detail::trace {
namespace {

Row row_of(const DeviceContext& context, std::size_t queue) {
  return {static_cast<std::uint16_t>(first_device_group + context.accelerator.index),
          static_cast<std::uint16_t>(queue)};
}

/// `ready` is when the operation could have begun, for all that Ceria knows.
Queues::Timing slice_timing(DeviceContext& context, Slice slice, std::int64_t ready,
                            Queues::Timing then) {
  UntimedRun& run = context.untimed.at(slice.row.index);
  return [&tracer = *context.core.tracer, &run, earlier = std::exchange(run.slices, {}), slice,
          ready, then = std::move(then)](Interval interval) mutable {
    place_untimed(earlier, std::exchange(run.timed_end, interval.end), interval.begin, ready);
    for (const Slice& untimed : earlier) {
      tracer.add(untimed);
    }
    slice.begin = interval.begin;
    slice.end = interval.end;
    tracer.add(slice);
    if (then) {
      then(interval);
    }
  };
}

/// 0 for all but a whole task of a kernel.
std::uint64_t length_key(const Node& node) {
  const Work& work = node.details.work;
  return node.kind == Kind::task && work.implementations != nullptr && !node.is_piece()
             ? work_key(work.implementations, work.range.count())
             : 0;
}

/// The first few different names among the members.
std::string name_of_batch(const Batch& batch) {
  constexpr std::size_t most = 4;
  std::vector<std::string> names;
  for (const Node* member : batch.members) {
    std::string name = member->label();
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
  Tracer* tracer = context.core.tracer.get();
  if (tracer == nullptr) {
    return;
  }
  const DeviceInfo& info = context.accelerator.info();
  const Queues& queues = context.queues;
  tracer->name_group(row_of(context, 0).group, text(info.id, " (", info.name, ")"));
  for (std::size_t queue = 0; queue < queues.count(); ++queue) {
    tracer->name_row(row_of(context, queue), queue < queues.compute_count() ? text("queue ", queue)
                                             : queue == queues.upload()     ? "uploads"
                                                                            : "downloads");
  }
}

bool wants_timing(const DeviceContext& context) {
  Tracer* tracer = context.core.tracer.get();
  if (tracer != nullptr && tracer->full()) {
    tracer->add(Slice{});
    return false;
  }
  return tracer != nullptr;
}

Queues::Timing transfer_timing(DeviceContext& context, std::size_t queue, Category category,
                               std::size_t bytes, Queues::Timing then) {
  return slice_timing(context,
                      {.amount = bytes, .row = row_of(context, queue), .category = category},
                      INT64_MAX, std::move(then));
}

Queues::Timing launch_timing(DeviceContext& context, std::size_t queue, Node& node, bool waits,
                             Queues::Timing then) {
  Tracer& tracer = *context.core.tracer;
  Slice slice{.task = number_of(node), .row = row_of(context, queue)};
  if (node.kind == Kind::batch) {
    slice.name = tracer.keep(name_of_batch(*node.details.batch));
    slice.amount = node.details.batch->members.size() * node.details.repeat;
  } else {
    slice.name = tracer.keep(node.whole().label());
  }
  if (const std::uint64_t key = length_key(node); key != 0) {
    then = [&lengths = context.lengths, key, next = std::move(then)](Interval interval) {
      lengths.enter(key, interval.end - interval.begin);
      if (next) {
        next(interval);
      }
    };
  }
  return slice_timing(context, slice, waits ? INT64_MAX : now(), std::move(then));
}

Queues::Timing member_timing(DeviceContext& context, std::size_t queue, Node& node,
                             const Node& member) {
  return slice_timing(context,
                      {.name = context.core.tracer->keep(member.label()),
                       .task = number_of(node),
                       .amount = 1,
                       .row = row_of(context, queue)},
                      INT64_MAX, nullptr);
}

bool may_estimate(const DeviceContext& context, std::size_t queue, const Node& node) {
  // On a device that is the CPU, time stamps cost next to nothing.
  return context.accelerator.info().type != DeviceType::cpu &&
         context.untimed.at(queue).slices.size() < tuning::untimed_launches &&
         context.lengths.find(length_key(node)) > 0;
}

void note_untimed(DeviceContext& context, Node& node) {
  UntimedRun& run = context.untimed.at(node.details.queue);
  const std::int64_t time = now();
  run.last = node.details.sequence;
  run.slices.push_back({.begin = time,
                        .end = time + context.lengths.find(length_key(node)),
                        .name = context.core.tracer->keep(node.label()),
                        .task = number_of(node),
                        .row = row_of(context, node.details.queue),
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
      context.core.tracer->add(slice);
      run.timed_end = slice.end;
    }
  }
}

}  // namespace ceria::detail::trace
