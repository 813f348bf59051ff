#include "Gpu/issuer.hpp"

#include "Gpu/tracing.hpp"
#include "TaskManager/core.hpp"
#include "TaskManager/schedule/partials.hpp"
#include "TaskManager/task/lifecycle.hpp"
#include "TaskManager/task/tail.hpp"

namespace ceria::detail {
namespace {

std::uint64_t faults_of(const Blocks& blocks) {
  std::uint64_t faults = 0;
  for (const DeviceBlock* block : blocks) {
    faults += block != nullptr ? block->faults : 0;
  }
  return faults;
}

/// Whether running beside others would gain less than the events for it cost.
bool is_brief(const Node& node) {
  return node.kind == Kind::tail ||
         (node.kind == Kind::fill && bytes_of(node.arguments[0]) < tuning::mib) ||
         (node.details.expected != 0 && node.details.expected < tuning::brief_kernel);
}

}  // namespace

/// Whether the task must wait for something that is still in `queue`.
bool Issuer::follows_queue(const Reservation& task, std::size_t queue) const {
  for (std::size_t index = 0; index < task.blocks.size(); ++index) {
    if (const DeviceBlock* block = task.blocks[index]) {
      const Hazards& hazards = block->allocation.hazards;
      const bool conflicts = task.node->arguments[index].role != Role::in;
      const std::uint64_t number = conflicts                 ? hazards.used.at(queue)
                                   : hazards.writer == queue ? hazards.written
                                                             : 0;
      if (!context_.queues.reached(queue, number)) {
        return true;
      }
    }
  }
  return false;
}

/// A chain stays on one queue, where it needs no events. So do the pieces of a loop, whose times
/// would mean nothing if they overlapped. Brief tasks that depend on each other gather on one.
std::size_t Issuer::choose_queue(const Reservation& task) const {
  const Node& node = *task.node;
  const Blocks& blocks = task.blocks;
  const Queues& queues = context_.queues;
  if (node.is_piece()) {
    return 0;
  }
  if (is_brief(node) && follows_queue(task, last_queue_)) {
    return last_queue_;
  }
  for (const bool written : {true, false}) {
    for (std::size_t index = 0; index < blocks.size(); ++index) {
      if (blocks[index] == nullptr || writes(node.arguments[index]) != written) {
        continue;
      }
      const Hazards& hazards = blocks[index]->allocation.hazards;
      if (hazards.writer < queues.compute_count() &&
          !queues.reached(hazards.writer, hazards.written)) {
        return hazards.writer;
      }
    }
  }
  return queues.least_busy();
}

/// A copy from another block, or zeros for memory that has never been written.
void Issuer::move_within(std::size_t queue, DeviceBlock& block, const Directory::Move& move) {
  Queues& queues = context_.queues;
  auto* from = static_cast<DeviceBlock*>(move.from);
  const bool traced = from != nullptr && trace::wants_timing(context_);
  EventPtr event;
  try {
    queues.prepare(queue, block.allocation.hazards, true);
    if (from != nullptr) {
      queues.prepare(queue, from->allocation.hazards, false);
      event = context_.device.copy(queue, block.extent(move.span), from->extent(move.span),
                                   traced ? Track::timed : Track::none);
    } else {
      const std::array<std::byte, 4> zeros{};
      const Extent extent = block.extent(move.span);
      const std::size_t width =
          (extent.offset | extent.bytes) % zeros.size() == 0 ? zeros.size() : 1;
      context_.device.fill(queue, extent, {zeros.data(), width}, Track::none);
    }
  } catch (...) {
    block.fault = local_failure();
    ++block.faults;
    context_.core.directory.undo_read(block, move.span);
    return;
  }
  queues.note(queue, std::move(event),
              traced
                  ? trace::transfer_timing(context_, queue, trace::Category::copy, move.span.size())
                  : nullptr);
  queues.stamp(queue, block.allocation.hazards, true);
  if (from != nullptr) {
    queues.stamp(queue, from->allocation.hazards, false);
  }
}

void Issuer::load(Reservation& task) {
  const Node& node = *task.node;
  task.faults = faults_of(task.blocks);
  task.queue = choose_queue(task);
  for (std::size_t index = 0; !task.settled && index < task.blocks.size(); ++index) {
    const Argument& argument = node.arguments[index];
    if (!is_data(argument) || !reads(argument)) {
      continue;
    }
    DeviceBlock& block = *task.blocks[index];
    moves_.clear();
    context_.core.directory.plan_read(block, span_of(argument), argument.storage, moves_);
    for (const Directory::Move& move : moves_) {
      if (move.from != nullptr || argument.storage->pristine()) {
        move_within(task.queue, block, move);
      } else {
        task.uploads = true;
        transfers_.upload(block, move.span, *argument.storage);
      }
    }
  }
}

bool Issuer::is_loaded(const Reservation& task) {
  return std::none_of(task.blocks.begin(), task.blocks.end(), [](const DeviceBlock* block) {
    return block != nullptr && block->unsent != 0;
  });
}

/// Returns whether the task's queue now waits for another.
bool Issuer::order_after_others(const Reservation& task) {
  const Node& node = *task.node;
  Queues& queues = context_.queues;
  bool waits = false;
  for (std::size_t index = 0; index < task.blocks.size(); ++index) {
    if (const DeviceBlock* block = task.blocks[index]) {
      waits |= queues.prepare(task.queue, block->allocation.hazards,
                              node.arguments[index].role != Role::in);
    }
  }
  for (const Task& earlier : node.details.after) {
    if (!earlier.done()) {
      waits |= queues.follow(task.queue, earlier.node()->details.queue,
                             earlier.node()->details.sequence);
    }
  }
  return waits;
}

void Issuer::launch(const Reservation& task) {
  Node& node = *task.node;
  // The next in a chain was written by another core; the launch is long enough to fetch all of it.
  node.successors.for_each(std::min<std::size_t>(node.successors.size(), 1), [](const Node& next) {
    prefetch_to_write(&next, sizeof(Node) / cache_line);
  });
  const bool waits = order_after_others(task);
  // An event with the launch is cheaper than one by itself, if something is likely to wait.
  const bool watched = task.uploads || node.is_piece() || context_.queues.overdue(task.queue) ||
                       (node.observer == nullptr && node.successors.size() == 0) ||
                       node.kind == Kind::batch;
  const bool traced =
      context_.core.tracer && node.kind != Kind::touch && trace::wants_timing(context_);
  const bool estimated = traced && !waits && !watched && !node.details.timed &&
                         trace::may_estimate(context_, task.queue, node);
  const Track track = node.details.timed || (traced && !estimated) ? Track::timed
                      : watched                                    ? Track::end
                                                                   : Track::none;
  EventPtr event = launcher_.launch(node, task.blocks, task.queue, track);
  Queues::Timing timing;
  if (node.details.timed) {
    timing = [&node](Interval interval) {
      node.elapsed.store(std::max<std::int64_t>(interval.end - interval.begin, 1),
                         std::memory_order_relaxed);
    };
  }
  if (traced && event) {
    timing = trace::launch_timing(context_, task.queue, node, waits, std::move(timing));
  }
  note_launch(task, std::move(event), std::move(timing));
  if (estimated) {
    trace::note_untimed(context_, node);
  }
}

void Issuer::note_launch(const Reservation& task, EventPtr event, Queues::Timing timing) {
  Node& node = *task.node;
  node.details.queue = last_queue_ = task.queue;
  node.details.sequence = context_.queues.note(task.queue, std::move(event), std::move(timing));
  launcher_.stamp(task.queue);
  for (std::size_t index = 0; index < task.blocks.size(); ++index) {
    if (DeviceBlock* block = task.blocks[index]) {
      context_.queues.stamp(task.queue, block->allocation.hazards,
                            node.arguments[index].role != Role::in);
    }
  }
}

/// The copies become the contents of the tail's buffers, which stay here.
void Issuer::keep_reductions(const Reservation& task) {
  Node& node = *task.node;
  auto copy = copies_of(*node.details.tail).begin();
  for (std::size_t index = 0; index < task.blocks.size(); ++index) {
    if (node.arguments[index].role == Role::reduce) {
      DeviceBlock& block = *task.blocks[index];
      block.span = span_of(*copy);
      context_.core.directory.commit_write(block, block.span, (copy++)->storage);
    }
  }
  node.details.keeps_copies = true;
}

void Issuer::fetch_reductions(const Reservation& task) {
  Node& node = *task.node;
  for (std::size_t index = 0; index < task.blocks.size(); ++index) {
    DeviceBlock* block = task.blocks[index];
    if (block == nullptr || node.arguments[index].role != Role::reduce) {
      continue;
    }
    ++block->pins;
    node.parts.fetch_add(1, std::memory_order_relaxed);
    auto copy = std::make_shared<std::vector<std::byte>>(block->span.size());
    transfers_.download(
        *block, copy->data(), [this, &node, block, index, copy](const FailurePtr& failure) {
          heap_.unpin(*block);
          if (failure) {
            fail(node, failure);
          } else {
            node.whole().partials->merge(index, node.arguments[index], copy->data());
          }
          drop_part(node);
        });
  }
}

void Issuer::commit_writes(const Reservation& task) {
  const Node& node = *task.node;
  for (std::size_t index = 0; index < task.blocks.size(); ++index) {
    if (const Argument& argument = node.arguments[index]; is_data(argument) && writes(argument)) {
      context_.core.directory.commit_write(*task.blocks[index], span_of(argument),
                                           argument.storage);
    }
  }
  if (node.details.work.reduces && should_combine(node, context_.accelerator)) {
    keep_reductions(task);
  } else if (node.details.work.reduces) {
    fetch_reductions(task);
  }
}

FailurePtr Issuer::issue(Reservation& task) {
  Node& node = *task.node;
  if (faults_of(task.blocks) != task.faults) {
    node.details.sequence = 0;
    return (*std::find_if(
                task.blocks.begin(), task.blocks.end(),
                [](const DeviceBlock* block) { return block != nullptr && block->fault; }))
        ->fault;
  }
  try {
    launch(task);
  } catch (...) {
    FailurePtr failure = local_failure();
    note_launch(task, nullptr, nullptr);  // something may have been enqueued all the same
    if (!launcher_.touched_outputs()) {
      node.details.sequence = 0;
      return failure;
    }
    fail(node, failure);
    return nullptr;
  }
  if (!task.settled) {
    commit_writes(task);
  }
  return nullptr;
}

}  // namespace ceria::detail
