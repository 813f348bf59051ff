#include "Gpu/issuer.hpp"

#include "Gpu/tracing.hpp"

namespace ceria::detail {
namespace {

std::uint64_t faults_of(const Blocks& blocks) {
  std::uint64_t faults = 0;
  for (const DeviceBlock* block : blocks) {
    faults += block != nullptr ? block->faults : 0;
  }
  return faults;
}

}  // namespace

/// Whether the task must wait for something that is still in `queue`.
bool Issuer::follows_queue(const Reservation& task, std::size_t queue) const {
  for (std::size_t index = 0; index < task.blocks.size(); ++index) {
    if (const DeviceBlock* block = task.blocks[index]) {
      const Hazards& hazards = block->allocation.hazards;
      const bool conflicts = task.job->data[index].role != Role::in;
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
/// would mean nothing if they overlapped, and launches that must not. Brief tasks that depend on
/// each other gather on one.
std::size_t Issuer::choose_queue(const Reservation& task) const {
  const DeviceJob& job = *task.job;
  const Blocks& blocks = task.blocks;
  const Queues& queues = context_.queues;
  const Implementations* kernel = job.work != nullptr ? job.work->kernel.get() : nullptr;
  if (job.is_piece || (job.batch != nullptr && job.batch->runs_alone) ||
      (kernel != nullptr && kernel->runs_alone(context_.accelerator.index))) {
    return 0;
  }
  if (job.is_brief && follows_queue(task, last_queue_)) {
    return last_queue_;
  }
  for (const bool written : {true, false}) {
    for (std::size_t index = 0; index < blocks.size(); ++index) {
      if (blocks[index] == nullptr || writes(job.data[index]) != written) {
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
    context_.directory.undo_read(block, move.span);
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
  const DeviceJob& job = *task.job;
  task.faults = faults_of(task.blocks);
  task.queue = choose_queue(task);
  for (std::size_t index = 0; !task.in_place && index < task.blocks.size(); ++index) {
    const DataAccess& access = job.data[index];
    if (!is_data(access) || !needs_contents(access)) {
      continue;
    }
    DeviceBlock& block = *task.blocks[index];
    moves_.clear();
    access.region.for_each(
        [&](Span span) { context_.directory.plan_read(block, span, access.storage, moves_); });
    for (const Directory::Move& move : moves_) {
      if (move.from != nullptr || access.storage->pristine()) {
        move_within(task.queue, block, move);
      } else {
        task.uploads = true;
        transfers_.upload(block, move.span, *access.storage);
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
  const DeviceJob& job = *task.job;
  Queues& queues = context_.queues;
  bool waits = false;
  for (std::size_t index = 0; index < task.blocks.size(); ++index) {
    if (const DeviceBlock* block = task.blocks[index]) {
      waits |=
          queues.prepare(task.queue, block->allocation.hazards, job.data[index].role != Role::in);
    }
  }
  for (const QueuePosition earlier : job.follows) {
    waits |= queues.follow(task.queue, earlier.queue, earlier.number);
  }
  return waits;
}

void Issuer::launch(Reservation& task) {
  DeviceJob& job = *task.job;
  const bool waits = order_after_others(task);
  // An event with the launch is cheaper than one by itself, if something is likely to wait.
  const bool watched =
      job.is_awaited() || task.uploads || job.is_piece || job.batch != nullptr ||
      (job.operation == DeviceJob::Operation::launch &&
       (job.work->device_checks != Checks::none || job.work->count() != nullptr)) ||
      context_.queues.overdue(task.queue);
  const bool traced = context_.manager.tracer && job.operation != DeviceJob::Operation::touch &&
                      trace::wants_timing(context_);
  const bool estimated =
      traced && !waits && !watched && !job.timed && trace::may_estimate(context_, task.queue, job);
  const Track track = job.timed || (traced && !estimated) ? Track::timed
                      : watched                           ? Track::end
                                                          : Track::none;
  EventPtr event = launcher_.launch(task, track);
  Queues::Timing timing;
  if (job.timed) {
    timing = [&job](Interval interval) {
      job.elapsed.store(std::max<std::int64_t>(interval.end - interval.begin, 1),
                        std::memory_order_relaxed);
    };
  }
  if (traced && event) {
    timing = persist([&] { return trace::launch_timing(context_, task, waits, timing); });
  }
  note_launch(task, std::move(event), std::move(timing));
  if (estimated) {
    persist([&] { trace::note_untimed(context_, job); });
  }
}

void Issuer::note_launch(const Reservation& task, EventPtr event, Queues::Timing timing) {
  DeviceJob& job = *task.job;
  last_queue_ = task.queue;
  job.position = {task.queue,
                  context_.queues.note(task.queue, std::move(event), std::move(timing))};
  launcher_.stamp(task.queue);
  for (std::size_t index = 0; index < task.blocks.size(); ++index) {
    if (DeviceBlock* block = task.blocks[index]) {
      context_.queues.stamp(task.queue, block->allocation.hazards,
                            job.data[index].role != Role::in);
    }
  }
}

/// Each copy becomes the contents of a buffer that stays here, or else is handed over.
void Issuer::end_reductions(const Reservation& task) {
  DeviceJob& job = *task.job;
  const DataAccesses kept = job.keep_copies();
  for (std::size_t index = 0, reduction = 0; index < task.blocks.size(); ++index) {
    DeviceBlock* block = job.data[index].role == Role::reduce ? task.blocks[index] : nullptr;
    if (block != nullptr && !kept.empty()) {
      block->span = span_of(kept[reduction]);
      context_.directory.commit_write(*block, block->span, kept[reduction].storage);
    } else if (block != nullptr) {
      persist([&] { fetch_copy(job, *block, reduction); });
    }
    reduction += job.data[index].role == Role::reduce ? 1 : 0;
  }
}

void Issuer::fetch_copy(DeviceJob& job, DeviceBlock& block, std::size_t reduction) {
  auto copy = std::make_shared<std::vector<std::byte>>(block.span.size());
  transfers_.download(block, copy->data(),
                      [this, &job, &block, reduction, copy](const FailurePtr& failure) {
                        heap_.unpin(block);
                        if (failure) {
                          job.on_failure(failure);
                        } else {
                          job.on_fetched(reduction, copy->data());
                        }
                        job.on_done();
                      });
  ++block.pins;
  job.on_fetching();
}

void Issuer::commit_writes(const Reservation& task) {
  const DeviceJob& job = *task.job;
  for (std::size_t index = 0; index < task.blocks.size(); ++index) {
    if (const DataAccess& access = job.data[index]; is_data(access) && writes(access)) {
      access.region.for_each([&](Span span) {
        context_.directory.commit_write(*task.blocks[index], span, access.storage);
      });
    }
  }
  if (job.operation == DeviceJob::Operation::launch && job.work->reduces) {
    end_reductions(task);
  }
}

FailurePtr Issuer::issue(Reservation& task) {
  DeviceJob& job = *task.job;
  if (task.rounds == 0 && faults_of(task.blocks) != task.faults) {
    return (*std::find_if(
                task.blocks.begin(), task.blocks.end(),
                [](const DeviceBlock* block) { return block != nullptr && block->fault; }))
        ->fault;
  }
  task.earlier_stretch = task.rounds != 0 ? job.position.number : 0;
  bool touched = task.rounds != 0;
  try {
    launch(task);
    touched = true;
    if (task.watch) {
      alarms_.fetch(*task.watch, task.queue);
      job.position.number = context_.queues.latest(task.queue);
    }
  } catch (...) {
    FailurePtr failure = local_failure();
    note_launch(task, nullptr, nullptr);  // something may have been enqueued all the same
    if (!touched && !launcher_.touched_outputs()) {
      job.position = {};
      task.watch.reset();
      return failure;
    }
    job.on_failure(failure);
    return nullptr;
  }
  task.rounds += job.batch != nullptr && job.batch->is_loop() ? rounds_at_once(job) : 0;
  if (!task.in_place) {
    commit_writes(task);
  }
  return nullptr;
}

}  // namespace ceria::detail
