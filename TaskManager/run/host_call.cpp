#include "TaskManager/run/host_call.hpp"

#include "TaskManager/base/scratch.hpp"
#include "TaskManager/device/verdicts.hpp"
#include "TaskManager/kernel/argument_check.hpp"
#include "TaskManager/kernel/reduction.hpp"
#include "TaskManager/run/tiles.hpp"

#include <cstring>
#include <numeric>

namespace ceria::detail {
namespace {

void fill(const Work& work, const Block& block) {
  const std::size_t size = work.arguments[1].type->size;
  std::byte* start = span_of(work.arguments[0]).data() + block.begin[0] * size;
  const std::size_t bytes = (block.end[0] - block.begin[0]) * size;
  // The filled part is copied onto the rest, in steps that stay in the cache.
  const std::size_t step = round_up(16 * tuning::kib, size);
  std::memcpy(start, work.arguments[1].data, size);
  for (std::size_t filled = size; filled < bytes;) {
    const std::size_t more = std::min({filled, step, bytes - filled});
    std::memcpy(start + filled, start, more);
    filled += more;
  }
}

void copy(const Work& work, const Block& block) {
  const std::size_t size = work.arguments[0].type->size;
  std::memcpy(span_of(work.arguments[0]).data() + block.begin[0] * size,
              span_of(work.arguments[1]).data() + block.begin[0] * size,
              (block.end[0] - block.begin[0]) * size);
}

/// Each call has memory of its own for its copy of a reduction, and for a `local` argument. A
/// file's kernel brings the latter itself.
bool is_private(const Work& work, const Argument& argument) {
  return argument.role == Role::reduce ||
         (argument.role == Role::local && work.worker_kernel() == nullptr);
}

std::size_t private_bytes(const Work& work, const Argument& argument) {
  return work.kernel && sums_exactly(work, &work.kernel->cpu, argument) ? exact_bytes(argument)
                                                                        : bytes_of(argument);
}

std::size_t private_alignment(const Argument& argument) {
  return std::max(alignment_of(*argument.type), 2 * cache_line);
}

/// The groups of the problem that a piece sees, and which of them are its own.
std::pair<Groups, Window> groups_of(const Work& work, Window window, std::size_t workers) {
  const Range range = range_seen(work, window);
  window = work.has_own_pieces() ? Window{0, window.size()} : window;
  const std::size_t step = std::gcd(window.begin, window.end % last_extent(range));
  const Groups groups = work.worker_kernel()->cut(range, work.group(), workers, step);
  return {groups, {groups.before(window.begin), groups.before(window.end)}};
}

void shift(Block& block, std::size_t dimension, std::size_t by) {
  block.begin.at(dimension) += by;
  block.end.at(dimension) += by;
}

}  // namespace

Range range_of_calls(const Work& work, Window window, std::size_t workers) {
  return work.worker_kernel() != nullptr ? groups_of(work, window, workers).second.size()
                                         : range_of(work, window);
}

void HostCall::invoke(const TaskFrame& frame, Window window, Call call) const {
  if (work.worker_kernel() != nullptr) {
    const auto& kernel = static_cast<const WorkerKernel&>(work.kernel->cpu.forms->get({checks}));
    const auto [groups, own] = groups_of(work, window, whole.context.executor->workers());
    std::optional<Setting> setting;
    if (checks != Checks::none) {
      setting = setting_of({work, window, params}, work.kernel->cpu);
    }
    WorkerLaunch launch{groups, work.arguments, setting ? &*setting : nullptr, &fault_flag,
                        exact_sums(work, work.kernel->cpu)};
    call.context = &launch;
    shift(call.block, 0, own.begin);
    frame.call(kernel.invoke, const_cast<WorkerKernel*>(&kernel), call, &piece);
    return;
  }
  shift(call.block, work.range.dimensions - 1, work.has_own_pieces() ? 0 : window.begin);
  if (work.kernel) {
    const HostImplementation& host = work.kernel->cpu.host->implementation;
    call.context = work.closure;
    frame.call(host.invoke, host.function.get(), call, &piece);
  } else {
    frame.call(work.closure_type->invoke, work.closure, call, &piece);
  }
}

void HostCall::call_with_slots(const TaskFrame& frame, Window window, const Block& block) const {
  const Variant* variant = work.kernel ? &work.kernel->cpu : nullptr;
  const bool is_typed = variant != nullptr && !variant->takes_anything();
  SmallVector<Slot, 16> slots;
  SmallVector<std::uint64_t, 16> cells;
  std::size_t bytes = 0;
  for (const Argument& argument : work.arguments) {
    cells.push_back(0);
    bytes += is_private(work, argument)
                 ? private_bytes(work, argument) + private_alignment(argument)
                 : 0;
  }
  Scratch<1024> scratch;
  void* room = scratch.take(bytes, 1);
  for (std::size_t index = 0, position = 0; index < work.arguments.size(); ++index) {
    const Argument argument = argument_seen(work, index, window);
    if (argument.role == Role::captured) {
      slots.push_back({});
      continue;
    }
    const Type& wanted = is_typed && has_parameter(argument, variant->side)
                             ? variant->signature->parameters[position++].type
                             : *argument.type;
    const void* data = argument.data;
    if (is_private(work, argument)) {
      auto* own = static_cast<std::byte*>(std::align(private_alignment(argument), 0, room, bytes));
      const std::size_t size = private_bytes(work, work.arguments[index]);
      if (argument.role == Role::reduce) {  // an exact sum's words are 0, as its identity is
        fill_identity(argument, own, size / argument.type->size);
      }
      data = own;
      room = own + size;
    } else if (!is_array(argument) && argument.role != Role::local) {
      data = value_of(work, argument, window, params, wanted, cells[index]);
    }
    slots.push_back(
        {const_cast<void*>(data), bytes_of(argument) / std::max<std::size_t>(wanted.size, 1)});
  }
  invoke(frame, window, {block, slots.data()});
  for (std::size_t index = 0, reduction = 0; work.reduces && index < slots.size(); ++index) {
    if (work.arguments[index].role == Role::reduce) {
      partials->merge(reduction++, static_cast<std::byte*>(slots[index].data), variant);
    }
  }
}

void HostCall::call_tiles(const TaskFrame& frame, Window window, const Block& block,
                          const Range& tile) const {
  Partials own;
  own.reset(work);
  HostCall each = *this;
  each.partials = &own;
  const std::size_t last = work.range.dimensions - 1;
  // The piece of a task that shares its range with devices may start anywhere.
  const auto end_of = [&](std::size_t begin, std::size_t d) {
    const std::size_t before = d == last ? window.begin : 0;
    return std::min(round_up(before + begin + 1, tile[d]) - before, block.end[d]);
  };
  for (Block part{block.begin}; part.begin[2] < block.end[2] && !piece.has(Node::failing);) {
    part.end = {end_of(part.begin[0], 0), end_of(part.begin[1], 1), end_of(part.begin[2], 2)};
    if (is_called_by_piece(work)) {
      const Window rows{window.begin + part.begin[last], window.begin + part.end[last]};
      each.call_with_slots(frame, rows, {{}, range_of(work, rows).extent});
    } else {
      each.call_with_slots(frame, window, part);
    }
    for (std::size_t d = 0; (part.begin[d] = part.end[d]) == block.end[d] && d < 2; ++d) {
      part.begin[d] = block.begin[d];
    }
  }
  partials->merge(own);
}

void HostCall::operator()(Window window, const Block& block) const noexcept {
  const TaskFrame frame(whole);
  if (work.is_built_in()) {
    (work.body == Work::Body::fill ? fill : copy)(work, block);
  } else if (!work.needs_slots) {
    frame.call(work.closure_type->invoke, work.closure, {block}, &piece);
  } else {
    try {
      if (const std::optional<Range> tile = tile_of(work, window)) {
        call_tiles(frame, window, block, *tile);
      } else {
        call_with_slots(frame, window, block);
      }
    } catch (...) {
      piece.fail(current_failure());
    }
  }
}

}  // namespace ceria::detail
