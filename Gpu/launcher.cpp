#include "Gpu/launcher.hpp"

#include "Gpu/tracing.hpp"
#include "TaskManager/graph/batch.hpp"
#include "TaskManager/kernel/argument_check.hpp"
#include "TaskManager/schedule/candidates.hpp"
#include "TaskManager/schedule/partials.hpp"
#include "TaskManager/schedule/pieces.hpp"

namespace ceria::detail {

template <class BlockOf>
EventPtr Launcher::launch_task(Node& node, std::size_t queue, Track track, BlockOf block_of) {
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
      const DeviceBlock* block = block_of(index);
      arguments_.push_back(
          {Passed::buffer, block != nullptr ? block->extent(span_of(argument)) : Extent{}});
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

EventPtr Launcher::launch_members(Node& node, const Blocks& blocks, std::size_t queue,
                                  Track track) {
  const Batch& batch = *node.details.batch;
  const bool traced = track == Track::timed;  // only a trace times a batch
  EventPtr event;
  for (std::size_t round = node.details.repeat; round-- > 0;) {
    for (Node* member : batch.members) {
      const bool last = round == 0 && member == batch.members.back();
      event =
          launch_task(*member, queue, last || traced ? track : Track::none, [&](std::size_t index) {
            const Argument& argument = member->arguments[index];
            return argument.count != 0 ? blocks[batch.stretch_of(span_of(argument))] : nullptr;
          });
      touched_ = true;
      if (traced) {
        context_.queues.note(queue, std::exchange(event, nullptr),
                             trace::launch_timing(context_, queue, node, member));
      }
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
  for (std::size_t index = 0; node.details.work.reduces && index < blocks.size(); ++index) {
    if (const Argument& argument = node.arguments[index];
        argument.role == Role::reduce && argument.count != 0) {
      alignas(std::uint64_t) std::array<std::byte, sizeof(std::uint64_t)> identity{};
      fill_identity(argument, identity.data(), 1);
      device.fill(queue, blocks[index]->extent(span_of(argument)),
                  {identity.data(), argument.type->size}, Track::none);
    }
  }
  return launch_task(node, queue, track, [&](std::size_t index) { return blocks[index]; });
}

void Launcher::stamp(std::size_t queue) {
  if (started_ != nullptr) {
    context_.queues.stamp(queue, std::exchange(started_, nullptr)->hazards, false);
  }
}

}  // namespace ceria::detail
