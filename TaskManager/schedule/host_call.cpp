#include "TaskManager/schedule/host_call.hpp"

#include "TaskManager/core.hpp"
#include "TaskManager/schedule/host_loop.hpp"
#include "TaskManager/schedule/partials.hpp"
#include "TaskManager/schedule/pieces.hpp"
#include "TaskManager/support/clock.hpp"
#include "TaskManager/task/lifecycle.hpp"
#include "TaskManager/trace/hooks.hpp"

#include <cstring>

namespace ceria::detail {
namespace {

void fill(const Node& node, const Block& block) {
  const std::size_t size = node.arguments[1].type->size;
  std::byte* start = span_of(node.arguments[0]).data() + block.begin[0] * size;
  const std::size_t bytes = (block.end[0] - block.begin[0]) * size;
  // The filled part is copied onto the rest, in steps that stay in the cache.
  const std::size_t step = round_up(16 * tuning::kib, size);
  std::memcpy(start, node.arguments[1].data, size);
  for (std::size_t filled = size; filled < bytes;) {
    const std::size_t more = std::min({filled, step, bytes - filled});
    std::memcpy(start + filled, start, more);
    filled += more;
  }
}

/// The room that one call needs for its `local` arguments and its copies of reductions.
std::size_t private_bytes(const Argument& argument) {
  const bool own = argument.role == Role::local || argument.role == Role::reduce;
  return own ? round_up(bytes_of(argument), 2 * cache_line) : 0;
}

void call_with_slots(Node& whole, Window window, const Block& block) {
  const Implementations* kernel = whole.details.work.implementations;
  SmallVector<Slot, 16> slots;
  SmallVector<std::uint64_t, 16> cells;
  std::size_t bytes = 2 * cache_line;
  for (const Argument& argument : whole.arguments) {
    cells.push_back(0);
    bytes += private_bytes(argument);
  }
  Scratch<1024> scratch;
  void* room = scratch.take(bytes, 1);
  auto* next = static_cast<std::byte*>(std::align(2 * cache_line, 0, room, bytes));
  for (std::size_t index = 0; index < whole.arguments.size(); ++index) {
    const Argument argument = piece_of(whole.arguments[index], window);
    if (argument.role == Role::captured) {
      slots.push_back({});
      continue;
    }
    const Type& wanted =
        kernel != nullptr ? kernel->cpu.signature->parameters[index].type : *argument.type;
    const void* data = argument.data;
    if (argument.role == Role::local || argument.role == Role::reduce) {
      if (argument.role == Role::reduce) {
        fill_identity(argument, next, argument.count);
      }
      data = std::exchange(next, next + private_bytes(argument));
    } else if (!is_buffer(argument)) {
      data = value_of(whole, argument, window, wanted, cells[index]);
    }
    slots.push_back({const_cast<void*>(data), bytes_of(argument) / wanted.size});
  }

  const Call call{block, slots.data()};
  if (kernel != nullptr) {
    const HostImplementation& implementation = kernel->cpu.host->implementation;
    implementation.invoke(implementation.function.get(), call);
  } else {
    whole.invoke(whole.function, call);
  }
  for (std::size_t index = 0; whole.details.work.reduces && index < slots.size(); ++index) {
    if (whole.arguments[index].role == Role::reduce) {
      whole.partials->merge(index, whole.arguments[index],
                            static_cast<std::byte*>(slots[index].data));
    }
  }
}

/// Calls a task's `on_skip` if it did not run, and lets the handler go unless it may run again.
void end_skip_handler(Node& node, bool ran) {
  const Frame frame(Frame::Activity::task, *node.core, &node);
  try {
    if (!ran && !node.is_piece()) {
      (*node.details.work.on_skip)(node.details.failure->exception);
    }
  } catch (...) {
    node.core->failures.add(current_failure(), node.root);
  }
  if (node.observer == nullptr || node.is_piece()) {
    node.details.work.on_skip.reset();
  }
}

}  // namespace

void call_on_host(Node& node, Window window, const Block& block) noexcept {
  Node& whole = node.whole();
  const Work& work = whole.details.work;
  const Frame frame(Frame::Activity::task, *node.core, &whole);
  try {
    if (whole.kind == Kind::fill) {
      fill(whole, block);
    } else if (work.implementations != nullptr || work.late_arguments || work.split) {
      call_with_slots(whole, window, block);
    } else {
      whole.invoke(whole.function, {block});
    }
  } catch (...) {
    fail(node, current_failure());
  }
}

void finish_on_host(Node& node, bool ran) {
  if (!node.plain && node.details.work.on_skip) {
    end_skip_handler(node, ran);
  }
  if (node.destroy != nullptr) {
    // Within the task, so that a capture which waits for the task's own data is a child.
    const Frame frame(Frame::Activity::task, *node.core, &node);
    node.drop_function();
  }
  if (ran) {
    node.core->cpu_tasks.add(Frame::thread_number());
  }
  drop_hold(node, Frame::innermost() == nullptr);
}

void run_on_host(Job& job) noexcept {
  Node& node = static_cast<Node&>(job);
  // One miss for all of this node, and the first successor's hidden behind the task itself.
  prefetch_to_write(&node, 2);
  prefetch_to_read(&node.invoke, 2);
  const bool runs = start(node);
  node.successors.for_each(std::min<std::size_t>(node.successors.size(), 3),
                           [](const Node& next) { prefetch_to_read(&next.invoke, 2); });
  if (runs && node.plain) [[likely]] {
    const Frame frame(Frame::Activity::task, *node.core, &node);
    trace::call(node.core->tracer.get(), node, [&] {
      try {
        node.invoke(node.function, {});
      } catch (...) {
        fail(node, current_failure());
      }
    });
  } else if (runs && node.details.work.range.count() != 0) {
    if (HostLoop::share_out(node)) {
      return;
    }
    const Window window = window_of(node);
    const std::int64_t begin = node.details.timed ? now() : 0;
    trace::call(node.core->tracer.get(), node, [&] {
      call_on_host(node, window, {{}, range_of(node, window).extent});
    });
    if (node.details.timed) {
      node.elapsed.store(now() - begin, std::memory_order_relaxed);
    }
  }
  finish_on_host(node, runs);
}

}  // namespace ceria::detail
