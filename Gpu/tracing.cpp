#include "Gpu/tracing.hpp"

#include "TaskManager/core.hpp"
#include "TaskManager/graph/batch.hpp"
#include "TaskManager/support/text.hpp"
#include "TaskManager/trace/hooks.hpp"

namespace ceria::detail::trace {
namespace {

Row row_of(const DeviceContext& context, std::size_t queue) {
  return {static_cast<std::uint16_t>(first_device_group + context.accelerator.index),
          static_cast<std::uint16_t>(queue)};
}

Queues::Timing slice_timing(Tracer& tracer, Slice slice, Queues::Timing then) {
  return [&tracer, slice, then = std::move(then)](Interval interval) mutable {
    slice.begin = interval.begin;
    slice.end = interval.end;
    tracer.add(slice);
    if (then) {
      then(interval);
    }
  };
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

Queues::Timing transfer_timing(const DeviceContext& context, std::size_t queue, Category category,
                               std::size_t bytes, Queues::Timing then) {
  return slice_timing(*context.core.tracer,
                      {.amount = bytes, .row = row_of(context, queue), .category = category},
                      std::move(then));
}

Queues::Timing launch_timing(const DeviceContext& context, std::size_t queue, Node& node,
                             const Node* member, Queues::Timing then) {
  Tracer& tracer = *context.core.tracer;
  Slice slice{.task = number_of(node), .row = row_of(context, queue)};
  if (member != nullptr) {
    slice.name = tracer.keep(member->label());
    slice.amount = 1;
  } else if (node.kind == Kind::batch) {
    slice.name = tracer.keep(name_of_batch(*node.details.batch));
    slice.amount = node.details.batch->members.size() * node.details.repeat;
  } else {
    slice.name = tracer.keep(node.whole().label());
  }
  return slice_timing(tracer, slice, std::move(then));
}

}  // namespace ceria::detail::trace
