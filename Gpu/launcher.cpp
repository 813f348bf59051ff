#include "Gpu/launcher.hpp"

#include "Gpu/tracing.hpp"
#include "TaskManager/device/pieces.hpp"
#include "TaskManager/kernel/argument_check.hpp"

namespace ceria::detail {

/// For a piece that sees the whole problem: says where in its buffer each block starts.
void Launcher::aim_at_piece(const DeviceJob& job, const Variant& variant, Launch& launch) {
  const Work& work = *job.work;
  launch.first = job.window.begin;
  launch.whole = last_extent(work.range);
  launch.kernel =
      variant.is_own ? launch.kernel : &variant.forms->for_pieces(variant.judge->kernel);
  for (std::size_t index = 0, buffer = 0; index < work.arguments.size(); ++index) {
    if (!is_buffer(work.arguments[index])) {
      continue;
    }
    const DataAccess& part = job.data[buffer];
    const DataAccess& all = work.accesses[buffer];
    std::uint64_t& before = cells_[work.arguments.size() + buffer++];
    // A piece with none of the bytes has no block, but the kernel may test its pointer for null.
    before = bytes_of(part) == 0 && bytes_of(all) != 0 ? -4096
                                                       : span_of(part).begin - span_of(all).begin;
    arguments_[index].before = before;
    if (!variant.is_own) {
      arguments_.push_back({LaunchArgument::Kind::value, {nullptr, 0, sizeof before}, &before});
    }
  }
}

/// Once one launch of a job has checks, the later ones share its alarm, and so end at its fault.
void Launcher::add_checks(const Occasion& occasion, const Variant& variant, Launch& launch) {
  using Passed = LaunchArgument::Kind;
  if (const Checks checks = checks_for(occasion, variant); checks != Checks::none) {
    launch.kernel = &variant.forms->with(checks);
    watch_ = watch_ ? std::move(watch_) : alarms_.take();
    setting_ = setting_of(occasion, variant);
    for (const Setting::Size& size : setting_.sizes) {
      arguments_.push_back({Passed::value, {nullptr, 0, sizeof size.readable}, &size.readable});
      arguments_.push_back({Passed::value, {nullptr, 0, sizeof size.writable}, &size.writable});
    }
    arguments_.push_back({Passed::buffer, watch_->alarm.flags});
  }
  if (watch_ && variant.is_own) {
    watch_->launches.push_back(&occasion.work);
    launch.alarm = watch_->alarm;
    launch.number = static_cast<std::uint32_t>(watch_->launches.size());
  }
}

template <class ExtentOf>
EventPtr Launcher::launch_work(const DeviceJob& job, const Work& work, Window window,
                               std::size_t queue, Track track, ExtentOf extent_of) {
  using Passed = LaunchArgument::Kind;
  if (work.is_built_in()) {
    return work.body == Work::Body::fill
               ? context_.device.fill(queue, extent_of(0), work.fill_pattern(), track)
               : context_.device.copy(queue, extent_of(0), extent_of(1), track);
  }
  const Variant* variant = work.variant(context_.accelerator.index);
  const bool native = variant == nullptr || variant->kernel == nullptr;
  arguments_.clear();
  cells_.resize(work.arguments.size() + work.accesses.size());
  std::size_t position = 0;
  std::size_t buffer = 0;
  for (std::size_t index = 0; index < work.arguments.size(); ++index) {
    const Argument& argument = work.arguments[index];
    const bool counts = variant == nullptr || has_parameter(argument, variant->side);
    const Type* type = variant != nullptr && counts
                           ? &variant->signature->parameters[position++].type
                           : argument.type;
    if (is_buffer(argument)) {
      arguments_.push_back({Passed::buffer, argument.count != 0 ? extent_of(buffer) : Extent{}});
      ++buffer;
    } else if (argument.role == Role::captured) {
      arguments_.push_back({});
    } else if (argument.role != Role::local) {
      arguments_.push_back({Passed::value,
                            {nullptr, 0, type->size},
                            value_of(work, argument, window, job.params, *type, cells_[index])});
    } else if (!native) {
      arguments_.push_back({Passed::local, {nullptr, 0, bytes_of(argument)}});
    }
  }
  for (LaunchArgument& argument : arguments_) {
    const Extent& own = argument.extent;
    argument.whole =
        own.memory != nullptr &&
        std::none_of(arguments_.begin(), arguments_.end(), [&](const LaunchArgument& other) {
          return other.extent.memory == own.memory &&
                 (other.extent.offset != own.offset || other.extent.bytes != own.bytes);
        });
  }
  const Range range = range_of(work, window);
  if (!native) {
    Launch launch{variant->kernel, range, work.group(), {}};
    if (job.is_piece && !work.has_own_pieces()) {
      aim_at_piece(job, *variant, launch);
    }
    add_checks({work, window, job.params}, *variant, launch);
    launch.arguments = arguments_;
    return context_.device.launch(queue, launch, track);
  }
  touched_ = true;
  const FloatScope mode(job.native_mode);
  const HostImplementation* host = variant != nullptr ? &variant->host->implementation : nullptr;
  return context_.device.call(
      queue,
      {host != nullptr ? host->invoke : work.closure_type->invoke,
       host != nullptr ? host->function.get() : work.closure, range, arguments_},
      track);
}

template <class ExtentOf>
EventPtr Launcher::combine(const Work& work, std::size_t queue, Track track, ExtentOf extent_of) {
  const std::size_t count = work.count_reductions();
  EventPtr event;
  for (std::size_t index = 0; index < count; ++index) {
    event = combiner_.combine(queue, work.reduction(index), extent_of(index),
                              extent_of(count + index), index + 1 == count ? track : Track::none);
    touched_ = true;
  }
  return event;
}

EventPtr Launcher::launch_member(DeviceJob& job, const Batch::Member& member, const Blocks& blocks,
                                 std::size_t queue, Track track) {
  const Work& work = *member.work;
  const auto place = [&](Span span) { return blocks[job.batch->stretch_of(span)]->extent(span); };
  const bool traced = track == Track::timed;  // only a trace times a batch
  std::size_t reduction = 0;
  const auto extent_of = [&](std::size_t index) {
    if (work.accesses[index].role != Role::reduce || member.copies.empty()) {
      return place(span_of(work.accesses[index]));
    }
    const Extent copy = place(span_of(member.copies[reduction]));
    combiner_.clear(queue, work.reduction(reduction++), copy);
    return copy;
  };
  EventPtr event = launch_work(job, work, whole_window(work), queue,
                               member.copies.empty() || traced ? track : Track::none, extent_of);
  touched_ = true;
  if (traced) {
    context_.queues.note(queue, std::exchange(event, nullptr),
                         persist([&] { return trace::member_timing(context_, queue, job, work); }));
  }
  if (const std::size_t count = member.copies.size(); count != 0) {
    event = combine(work, queue, traced ? Track::none : track, [&](std::size_t index) {
      return place(index < count ? span_of(work.reduction(index))
                                 : span_of(member.copies[index - count]));
    });
  }
  return event;
}

EventPtr Launcher::launch_members(DeviceJob& job, const Blocks& blocks, std::size_t queue,
                                  Track track) {
  EventPtr event;
  for (std::size_t round = job.repeat; round-- > 0;) {
    for (const Batch::Member& member : job.batch->members) {
      const bool last = round == 0 && &member == &job.batch->members.back();
      event = launch_member(job, member, blocks, queue,
                            last || track == Track::timed ? track : Track::none);
    }
  }
  return event;
}

Launcher::BatchGraph& Launcher::find_graph(const DeviceJob& job) {
  constexpr std::size_t most_graphs = 256;
  const auto found = std::find_if(graphs_.begin(), graphs_.end(), [&](const BatchGraph& known) {
    return known.address == job.batch && known.repeat == job.repeat && !known.batch.expired();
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
  fresh.repeat = job.repeat;
  return fresh;
}

EventPtr Launcher::launch_batch(DeviceJob& job, const Blocks& blocks, std::size_t queue,
                                Track track) {
  const Batch& batch = *job.batch;
  // Neither may happen in the middle of a graph, or with some members enqueued.
  if (batch.combines) {
    combiner_.build();
  }
  if (batch.may_check) {
    alarms_.prepare(queue);
  }
  // A graph stays good for as long as its data lies in the same memory and its values are the same.
  places_.clear();
  for (std::size_t index = 0; index < batch.stretches; ++index) {
    places_.push_back(blocks[index]->allocation.serial);
    places_.push_back(blocks[index]->span.begin);
  }
  values_.clear();
  for (const ParamCell* cell : batch.params) {
    values_.insert(values_.end(), job.params.of(*cell), job.params.of(*cell) + cell->size);
  }
  BatchGraph& built = find_graph(job);
  if (!built.graph || built.places != places_ || built.values != values_) {
    try {
      built.graph = context_.device.build_graph(
          [&] { launch_members(job, blocks, queue, Track::none); }, std::move(built.graph));
    } catch (...) {
      touched_ = false;
      throw;
    }
    touched_ = false;
    built.watch = std::move(watch_);
    built.places = places_;
    built.values = values_;
  }
  if (!built.graph) {
    return launch_members(job, blocks, queue, track);
  }
  started_ = &built;
  watch_ = built.watch;
  return context_.device.launch_graph(queue, *built.graph, track);
}

EventPtr Launcher::launch(DeviceJob& job, const Blocks& blocks, std::size_t queue, Track track) {
  Device& device = context_.device;
  touched_ = false;
  started_ = nullptr;
  watch_.reset();
  const auto extent_of = [&](std::size_t index) {
    return blocks[index] != nullptr ? blocks[index]->extent(span_of(job.data[index])) : Extent{};
  };
  switch (job.operation) {
    case DeviceJob::Operation::batch:
      return launch_batch(job, blocks, queue, track);
    case DeviceJob::Operation::combine:
      return combine(*job.work, queue, track, extent_of);
    case DeviceJob::Operation::touch:
      if (job.mark != nullptr) {
        device.wait(queue, *static_cast<const Event*>(job.mark));
      }
      return device.record(queue);
    case DeviceJob::Operation::launch:
      break;
  }
  if (job.work->may_check_on_device()) {
    alarms_.prepare(queue);
  }
  for (std::size_t index = 0, reduction = 0; job.work->reduces && index < blocks.size(); ++index) {
    if (job.data[index].role == Role::reduce) {
      if (const Argument& target = job.work->reduction(reduction++); target.count != 0) {
        combiner_.clear(queue, target, extent_of(index));
      }
    }
  }
  return launch_work(job, *job.work, job.window, queue, track, extent_of);
}

void Launcher::stamp(std::size_t queue) {
  if (started_ != nullptr) {
    context_.queues.stamp(queue, std::exchange(started_, nullptr)->hazards, false);
  }
}

}  // namespace ceria::detail
