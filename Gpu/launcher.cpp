#include "Gpu/launcher.hpp"

#include "TaskManager/base/scratch.hpp"
#include "TaskManager/device/late.hpp"
#include "TaskManager/kernel/argument_check.hpp"

namespace ceria::detail {
namespace {

using Passed = LaunchArgument::Kind;

/// What a driver's code gets in place of a late value.
constexpr std::array<std::byte, largest_late_value> ignored{};

template <class T>
LaunchArgument passed_value(const T& value) {
  return {Passed::value, {nullptr, 0, sizeof value}, &value};
}

/// A driver needs groups that divide the range, and a count that the host has read may be anything.
void fit_groups_to_count(const Variant& variant, Launch& launch) {
  const CompiledKernel* read = variant.judge ? &variant.judge->kernel : nullptr;
  const std::size_t group =
      launch.group ? (*launch.group)[0] : variant.signature->required_group[0];
  if (read != nullptr && !read->sees_groups) {
    launch.group.reset();
  } else if (group != 0) {
    launch.range.extent[0] = round_up(launch.range[0], group);
  } else if (read != nullptr && read->facts.talks) {
    launch.group = read->choose_group(launch.range)[0];  // which its local arrays have room for
  }
}

}  // namespace

/// For a piece that sees the whole problem: says where in its buffer each block starts.
void Launcher::aim_at_piece(const DeviceJob& job, const Variant& variant, Launch& launch) {
  const Work& work = *job.work;
  launch.first = job.window.begin;
  launch.whole = last_extent(work.range);
  for (std::size_t index = 0, buffer = 0; index < work.arguments.size(); ++index) {
    if (!is_array(work.arguments[index])) {
      buffer += is_buffer(work.arguments[index]) ? 1 : 0;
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

Watch& Launcher::watch_for(Reservation& task) {
  task.watch = task.watch ? std::move(task.watch) : alarms_.take();
  return *task.watch;
}

/// Also adds the arguments that the form takes. Once one launch of a job has an alarm, the later
/// ones share it, and so end at its fault.
void Launcher::choose_form(Reservation& task, const Occasion& occasion, const Variant& variant,
                           Launch& launch) {
  const DeviceJob& job = *task.job;
  const Work& work = occasion.work;
  Forms::Key form{checks_for(occasion, variant), launch.whole != 0 && !variant.is_own};
  if (work.has_late && job.reads_late(context_.accelerator.index)) {
    form.late = late_form(work, variant);
  }
  form.late.gated = job.batch != nullptr && (variant.is_own || job.batch->gated);
  launch.kernel = variant.forms ? &variant.forms->get(form) : launch.kernel;
  const bool counts = form.late.count != Scalar::none;
  if (form.checks != Checks::none || counts || task.watch) {
    Watch& watch = watch_for(task);
    watch.launches.push_back(&work);
    launch.alarm = watch.alarm;
    launch.number = static_cast<std::uint32_t>(watch.launches.size());
  }
  if (form.checks != Checks::none) {
    setting_ = setting_of(occasion, variant);
    for (const Setting::Size& size : setting_.sizes) {
      arguments_.push_back(passed_value(size.readable));
      arguments_.push_back(passed_value(size.writable));
    }
    arguments_.push_back({Passed::buffer, launch.alarm.flags});
  }
  if (variant.is_own) {
    launch.exact_sums = exact_sums(work, variant);
    launch.count = count_;
    gate_.guard(launch);
    return;
  }
  arguments_.insert(arguments_.end(), late_.begin(), late_.end());
  if (counts) {
    arguments_.insert(arguments_.end(), {{Passed::buffer, count_},
                                         passed_value(work.range.extent[0]),
                                         passed_value(launch.number)});
  } else if (work.count() != nullptr && variant.side == Side::opencl) {
    fit_groups_to_count(variant, launch);
  }
  if (counts || form.late.gated) {
    arguments_.push_back({Passed::buffer, launch.alarm.flags});
  }
}

void Launcher::list_arguments(const DeviceJob& job, const Work& work, Window window,
                              std::span<const Extent> places) {
  const Variant* variant = work.variant(context_.accelerator.index);
  const bool reads_late = work.has_late && job.reads_late(context_.accelerator.index);
  arguments_.clear();
  late_.clear();
  count_ = {};
  cells_.resize(work.arguments.size() + work.accesses.size());
  const Extent* place = places.data();
  for (std::size_t index = 0, position = 0; index < work.arguments.size(); ++index) {
    const Argument& argument = work.arguments[index];
    const Extent extent = is_buffer(argument) ? *place++ : Extent{};
    const Type* type = variant != nullptr && has_parameter(argument, variant->side)
                           ? &variant->signature->parameters[position++].type
                           : argument.type;
    if (argument.late == Late::count) {
      count_ = extent;
    } else if (is_array(argument) || (is_buffer(argument) && reads_late && variant->is_own)) {
      arguments_.push_back(
          {.kind = Passed::buffer, .extent = extent, .is_written = writes(argument)});
    } else if (is_buffer(argument) && reads_late) {
      arguments_.push_back({Passed::value, {nullptr, 0, type->size}, ignored.data()});
      late_.push_back({Passed::buffer, extent});
    } else if (argument.role == Role::captured) {
      arguments_.push_back({});
    } else if (argument.role != Role::local) {
      arguments_.push_back({Passed::value,
                            {nullptr, 0, type->size},
                            value_of(work, argument, window, job.params, *type, cells_[index])});
    } else if (variant != nullptr && variant->kernel != nullptr) {
      arguments_.push_back({Passed::local, {nullptr, 0, bytes_of(argument)}});
    }
  }
}

EventPtr Launcher::launch_work(Reservation& task, const Work& work, Window window,
                               std::span<const Extent> places, Track track) {
  const DeviceJob& job = *task.job;
  if (work.is_built_in()) {
    return work.body == Work::Body::fill
               ? chores_.fill(task.queue, places[0], work.fill_pattern(), track)
               : chores_.copy(task.queue, places[0], places[1], track);
  }
  list_arguments(job, work, window, places);
  const Variant* variant = work.variant(context_.accelerator.index);
  const Range range = range_of(work, window);
  if (variant != nullptr && variant->kernel != nullptr) {
    Launch launch{variant->kernel, range, work.group(), {}};
    if (job.is_piece && !work.has_own_pieces()) {
      aim_at_piece(job, *variant, launch);
    }
    choose_form(task, {work, window, job.params}, *variant, launch);
    find_whole_buffers(arguments_);
    launch.arguments = arguments_;
    touched_ |= work.kernel->runs_alone(context_.accelerator.index);  // copies follow the kernel
    return context_.device.launch(task.queue, launch, track);
  }
  find_whole_buffers(arguments_);
  touched_ = true;
  const FloatScope mode(job.native_mode);
  const HostImplementation* host = variant != nullptr ? &variant->host->implementation : nullptr;
  return context_.device.call(
      task.queue,
      {host != nullptr ? host->invoke : work.closure_type->invoke,
       host != nullptr ? host->function.get() : work.closure, range, arguments_},
      track);
}

EventPtr Launcher::combine(const Work& work, std::size_t queue, std::span<const Extent> places,
                           Track track) {
  const std::size_t count = work.count_reductions();
  EventPtr event;
  for (std::size_t index = 0; index < count; ++index) {
    const Argument& target = work.reduction(index);
    event = chores_.combine(
        queue, target, sums_exactly(work, work.variant(context_.accelerator.index), target),
        places[index], places[count + index], index + 1 == count ? track : Track::none);
    touched_ = true;
  }
  return event;
}

EventPtr Launcher::launch(Reservation& task, Track track) {
  DeviceJob& job = *task.job;
  touched_ = false;
  started_ = nullptr;
  gate_ = {};
  if (job.operation == DeviceJob::Operation::batch) {
    return launch_batch(task, track);
  }
  if (job.operation == DeviceJob::Operation::touch) {
    if (job.mark != nullptr) {
      context_.device.wait(task.queue, *static_cast<const Event*>(job.mark));
    }
    return context_.device.record(task.queue);
  }
  const Work& work = *job.work;
  extents_.clear();
  for (std::size_t index = 0; index < task.blocks.size(); ++index) {
    const DeviceBlock* block = task.blocks[index];
    extents_.push_back(block != nullptr ? block->extent(span_of(job.data[index])) : Extent{});
  }
  // A copy is left clear, so that its memory is ready for the next such reduction.
  const auto clear_state = [&](std::size_t reduction) {
    const Argument& target = work.reduction(reduction);
    return std::pair(identity_of(target), work.copy_bytes(target));
  };
  if (job.operation == DeviceJob::Operation::combine) {
    EventPtr event = combine(work, task.queue, extents_, track);
    for (std::size_t index = 0, count = work.count_reductions(); index < count; ++index) {
      task.blocks[count + index]->allocation.cleared = clear_state(index);
    }
    return event;
  }
  if (work.may_check_on_device()) {
    alarms_.prepare(task.queue);
  }
  for (std::size_t index = 0, reduction = 0; work.reduces && index < task.blocks.size(); ++index) {
    DeviceBlock* copy = job.data[index].role == Role::reduce ? task.blocks[index] : nullptr;
    if (copy != nullptr && std::exchange(copy->allocation.cleared, {}) != clear_state(reduction)) {
      chores_.clear(task.queue, work.reduction(reduction), copy->extent(copy->span));
    }
    reduction += job.data[index].role == Role::reduce ? 1 : 0;
  }
  return launch_work(task, work, job.window, extents_, track);
}

}  // namespace ceria::detail
