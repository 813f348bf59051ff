#include "Gpu/launcher.hpp"

#include "Gpu/tracing.hpp"
#include "TaskManager/graph/batch.hpp"
#include "TaskManager/kernel/argument_check.hpp"
#include "TaskManager/schedule/candidates.hpp"
#include "TaskManager/schedule/pieces.hpp"
#include "TaskManager/task/tail.hpp"

namespace ceria::detail {

template <class ExtentOf>
EventPtr Launcher::launch_kernel(Node& node, std::size_t queue, Track track, ExtentOf extent_of) {
  using Passed = LaunchArgument::Kind;
  Node& whole = node.whole();
  const Work& work = whole.details.work;
  const Variant* variant = work.implementations != nullptr
                               ? &work.implementations->devices[context_.accelerator.index]
                               : nullptr;
  const bool native = variant == nullptr || variant->kernel == nullptr;
  const Window window = window_of(node);
  arguments_.clear();
  cells_.resize(node.arguments.size());
  std::size_t position = 0;
  for (std::size_t index = 0; index < node.arguments.size(); ++index) {
    const Argument& argument = node.arguments[index];
    const bool counts = variant == nullptr || has_parameter(argument, variant->side);
    const Type* type = variant != nullptr && counts
                           ? &variant->signature->parameters[position++].type
                           : argument.type;
    if (is_buffer(argument)) {
      arguments_.push_back({Passed::buffer, argument.count != 0 ? extent_of(index) : Extent{}});
    } else if (argument.role == Role::captured) {
      arguments_.push_back({});
    } else if (argument.role != Role::local) {
      arguments_.push_back({Passed::value,
                            {nullptr, 0, type->size},
                            value_of(whole, argument, window, *type, cells_[index])});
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
  const Range range = range_of(whole, window);
  if (!native) {
    return context_.device.launch(queue, {variant->kernel, range, work.group, arguments_}, track);
  }
  touched_ = true;
  const HostImplementation* host = variant != nullptr ? &variant->host->implementation : nullptr;
  return context_.device.call(
      queue,
      {host != nullptr ? host->invoke : whole.invoke,
       host != nullptr ? host->function.get() : whole.function, range, arguments_},
      track);
}

template <class ExtentOf>
EventPtr Launcher::launch_tail(const Node& tail, std::size_t queue, Track track,
                               ExtentOf extent_of) {
  const std::size_t count = targets_of(tail).size();
  EventPtr event;
  for (std::size_t index = 0; index < count; ++index) {
    event = combiner_.combine(queue, tail.arguments[index], extent_of(index),
                              extent_of(count + index), index + 1 == count ? track : Track::none);
    touched_ = true;
  }
  return event;
}

EventPtr Launcher::launch_member(Node& node, std::size_t index, const Blocks& blocks,
                                 std::size_t queue, Track track) {
  const Batch& batch = *node.details.batch;
  Node& member = *batch.members[index];
  const Node* tail = batch.tails[index];
  const auto place = [&](const Argument& argument) {
    return blocks[batch.stretch_of(span_of(argument))]->extent(span_of(argument));
  };
  const bool traced = track == Track::timed;  // only a trace times a batch
  const Track own_track = tail == nullptr || traced ? track : Track::none;
  EventPtr event;
  if (member.kind == Kind::fill) {
    event = context_.device.fill(queue, place(member.arguments[0]), fill_pattern(member), track);
  } else {
    std::size_t copies = 0;
    event = launch_kernel(member, queue, own_track, [&](std::size_t position) {
      const Argument& argument = member.arguments[position];
      if (argument.role != Role::reduce || tail == nullptr) {
        return place(argument);
      }
      const Extent copy = place(copies_of(*tail)[copies++]);
      combiner_.clear(queue, argument, copy);
      return copy;
    });
  }
  touched_ = true;
  if (traced) {
    context_.queues.note(queue, std::exchange(event, nullptr),
                         trace::member_timing(context_, queue, node, member));
  }
  if (tail != nullptr) {
    event = launch_tail(*tail, queue, traced ? Track::none : track,
                        [&](std::size_t position) { return place(tail->arguments[position]); });
  }
  return event;
}

EventPtr Launcher::launch_members(Node& node, const Blocks& blocks, std::size_t queue,
                                  Track track) {
  const std::size_t count = node.details.batch->members.size();
  EventPtr event;
  for (std::size_t round = node.details.repeat; round-- > 0;) {
    for (std::size_t index = 0; index < count; ++index) {
      const bool last = round == 0 && index + 1 == count;
      event = launch_member(node, index, blocks, queue,
                            last || track == Track::timed ? track : Track::none);
    }
  }
  return event;
}

Launcher::Captured& Launcher::find_captured(const Node& node) {
  constexpr std::size_t most_graphs = 256;
  const auto found = std::find_if(graphs_.begin(), graphs_.end(), [&](const Captured& known) {
    return known.address == node.details.batch && known.repeat == node.details.repeat &&
           !known.batch.expired();
  });
  if (found != graphs_.end()) {
    graphs_.splice(graphs_.begin(), graphs_, found);
    return *found;
  }
  std::size_t rank = 0;
  graphs_.remove_if([&](const Captured& known) {
    return (++rank > most_graphs || known.batch.expired()) && context_.queues.idle(known.hazards);
  });
  Captured& fresh = graphs_.emplace_front();
  fresh.batch = node.details.batch->weak_from_this();
  fresh.address = node.details.batch;
  fresh.repeat = node.details.repeat;
  return fresh;
}

EventPtr Launcher::launch_batch(Node& node, const Blocks& blocks, std::size_t queue, Track track) {
  const Batch& batch = *node.details.batch;
  if (std::ranges::any_of(batch.tails, [](const Node* tail) { return tail != nullptr; })) {
    combiner_.build();  // not in the middle of a capture, or with some members enqueued
  }
  // A graph stays good for as long as its data lies in the same memory and its values are the same.
  places_.clear();
  for (std::size_t index = 0; index < batch.stretches; ++index) {
    places_.push_back(blocks[index]->allocation.serial);
    places_.push_back(blocks[index]->span.begin);
  }
  values_.clear();
  for (const std::span<const std::byte> value : batch.params) {
    values_.insert(values_.end(), value.begin(), value.end());
  }
  Captured& captured = find_captured(node);
  if (!captured.graph || captured.places != places_ || captured.values != values_) {
    try {
      captured.graph = context_.device.capture(
          queue, [&] { launch_members(node, blocks, queue, Track::none); },
          std::move(captured.graph));
    } catch (...) {
      touched_ = false;
      throw;
    }
    touched_ = false;
    captured.places = places_;
    captured.values = values_;
  }
  if (!captured.graph) {
    return launch_members(node, blocks, queue, track);
  }
  started_ = &captured;
  return context_.device.launch_graph(queue, *captured.graph, track);
}

EventPtr Launcher::launch(Node& node, const Blocks& blocks, std::size_t queue, Track track) {
  Device& device = context_.device;
  touched_ = false;
  started_ = nullptr;
  if (node.kind == Kind::batch) {
    return launch_batch(node, blocks, queue, track);
  }
  if (node.kind == Kind::fill) {
    return device.fill(queue, blocks[0]->extent(span_of(node.arguments[0])), fill_pattern(node),
                       track);
  }
  if (node.kind == Kind::touch) {
    if (node.details.payload) {
      device.wait(queue, *static_cast<const Event*>(node.details.payload.get()));
    }
    return device.record(queue);
  }
  const auto extent_of = [&](std::size_t index) {
    return blocks[index]->extent(span_of(node.arguments[index]));
  };
  if (node.kind == Kind::tail) {
    return launch_tail(node, queue, track, extent_of);
  }
  for (std::size_t index = 0; node.details.work.reduces && index < blocks.size(); ++index) {
    if (const Argument& argument = node.arguments[index];
        argument.role == Role::reduce && argument.count != 0) {
      combiner_.clear(queue, argument, extent_of(index));
    }
  }
  return launch_kernel(node, queue, track, extent_of);
}

void Launcher::stamp(std::size_t queue) {
  if (started_ != nullptr) {
    context_.queues.stamp(queue, std::exchange(started_, nullptr)->hazards, false);
  }
}

}  // namespace ceria::detail
