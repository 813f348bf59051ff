// How the `Launcher` enqueues a batch: as a graph, or member by member.

#include "Gpu/launcher.hpp"
#include "Gpu/tracing.hpp"

namespace ceria::detail {

EventPtr Launcher::launch_member(Reservation& task, const Batch::Member& member, std::size_t round,
                                 Track track) {
  const Work& work = *member.work;
  const auto place = [&](Span span) {
    return span.empty() ? Extent{} : task.blocks[task.job->batch->stretch_of(span)]->extent(span);
  };
  const bool traced = track == Track::timed;  // only a trace times a batch
  extents_.clear();
  for (std::size_t reduction = 0; const DataAccess& access : work.accesses) {
    const bool has_copy = access.role == Role::reduce && !member.copies.empty();
    extents_.push_back(place(span_of(has_copy ? member.copies[reduction] : access)));
    if (has_copy && round == 0) {  // afterwards its tail leaves it clear
      chores_.clear(task.queue, work.reduction(reduction), extents_.back());
    }
    reduction += has_copy ? 1 : 0;
  }
  EventPtr event = launch_work(task, work, whole_window(work), extents_,
                               member.copies.empty() || traced ? track : Track::none);
  touched_ = true;
  if (traced) {
    context_.queues.note(task.queue, std::exchange(event, nullptr), persist([&] {
                           return trace::member_timing(context_, task, work, round);
                         }));
  }
  if (member.copies.empty()) {
    return event;
  }
  extents_.clear();
  for (std::size_t index = 0; index < member.copies.size(); ++index) {
    extents_.push_back(place(span_of(work.reduction(index))));
  }
  for (const DataAccess& copy : member.copies) {
    extents_.push_back(place(span_of(copy)));
  }
  return combine(work, task.queue, extents_, traced ? Track::none : track);
}

/// Whether the next stretch of a loop needs a launch of its own for each test. Code of Ceria's
/// compiler can do that as it starts, unless it changes the flag or the rounds may run out.
bool Launcher::tests_apart(const Reservation& task) const {
  const DeviceJob& job = *task.job;
  if (!job.batch->is_loop()) {
    return false;
  }
  const Work& first = *job.batch->members.front().work;
  const auto changes_flag = [&](const DataAccess& access) {
    return !only_reads(access) && span_of(access).overlaps(job.batch->flag);
  };
  const bool launches =
      first.is_built_in() ? bytes_of(first.accesses[0]) != 0 : first.range.count() != 0;
  return !context_.accelerator.runs_own_code() || !launches ||
         job.repeat - task.rounds < rounds_at_once(job) ||
         std::ranges::any_of(first.accesses, changes_flag);
}

EventPtr Launcher::launch_members(Reservation& task, Track track) {
  const Batch& batch = *task.job->batch;
  if (batch.gated) {
    watch_for(task).launches.clear();
    gate_ = {task.watch->alarm};
  }
  const bool apart = tests_apart(task);
  EventPtr event;
  for (std::size_t round = 0, rounds = rounds_at_once(*task.job); round < rounds; ++round) {
    if (batch.is_loop()) {
      const Extent flag = task.blocks[batch.stretch_of(batch.flag)]->extent(batch.flag);
      if (apart) {
        chores_.begin_round(task.queue, flag, task.job->repeat);
      } else {
        gate_.loop_flag = flag;
      }
      touched_ = true;
    }
    if (batch.is_loop() && track == Track::timed) {
      alarms_.fetch(*task.watch, task.queue);  // a trace leaves out the launches that do nothing
    }
    for (const Batch::Member& member : batch.members) {
      const bool last = round + 1 == rounds && &member == &batch.members.back();
      event =
          launch_member(task, member, round, last || track == Track::timed ? track : Track::none);
    }
  }
  return event;
}

Launcher::BatchGraph& Launcher::find_graph(const Reservation& task) {
  constexpr std::size_t most_graphs = 256;
  const DeviceJob& job = *task.job;
  const bool apart = tests_apart(task);
  const std::size_t rounds = rounds_at_once(job);
  const auto found = std::find_if(graphs_.begin(), graphs_.end(), [&](const BatchGraph& known) {
    return known.address == job.batch && known.rounds == rounds && known.tests_apart == apart &&
           !known.batch.expired();
  });
  if (found != graphs_.end()) {
    graphs_.splice(graphs_.begin(), graphs_, found);
    return *found;
  }
  std::size_t rank = 0;
  graphs_.remove_if([&](const BatchGraph& known) {
    return (++rank > most_graphs || known.batch.expired()) && context_.queues.idle(known.hazards);
  });
  BatchGraph& fresh = graphs_.emplace_front();
  fresh.batch = job.batch->weak_from_this();
  fresh.address = job.batch;
  fresh.rounds = rounds;
  fresh.tests_apart = apart;
  return fresh;
}

EventPtr Launcher::launch_batch(Reservation& task, Track track) {
  const DeviceJob& job = *task.job;
  const Batch& batch = *job.batch;
  // Neither may happen in the middle of a graph, or with some members enqueued.
  if (batch.combines || batch.gated ||
      (batch.has_built_ins && context_.accelerator.runs_own_code())) {
    chores_.build();
  }
  if (batch.may_check || batch.gated) {
    alarms_.prepare(task.queue);
  }
  // A graph stays good for as long as its data lies in the same memory and its values are the same.
  places_.assign(1, job.repeat);
  for (std::size_t index = 0; index < batch.stretches; ++index) {
    places_.push_back(task.blocks[index]->allocation.serial);
    places_.push_back(task.blocks[index]->span.begin);
  }
  values_.clear();
  for (const ParamCell* cell : batch.params) {
    values_.insert(values_.end(), job.params.of(*cell), job.params.of(*cell) + cell->size);
  }
  BatchGraph& built = find_graph(task);
  if (!built.graph || built.places != places_ || built.values != values_ ||
      (task.watch && task.watch != built.watch)) {
    try {
      built.graph = context_.device.build_graph([&] { launch_members(task, Track::none); },
                                                std::move(built.graph));
    } catch (...) {
      touched_ = false;
      throw;
    }
    touched_ = false;
    built.watch = built.graph ? task.watch : nullptr;
    built.places = places_;
    built.values = values_;
  }
  if (!built.graph) {
    return launch_members(task, track);
  }
  started_ = &built;
  task.watch = built.watch;
  return context_.device.launch_graph(task.queue, *built.graph, track);
}

void Launcher::stamp(std::size_t queue) {
  if (started_ != nullptr) {
    context_.queues.stamp(queue, std::exchange(started_, nullptr)->hazards, false);
  }
}

}  // namespace ceria::detail
