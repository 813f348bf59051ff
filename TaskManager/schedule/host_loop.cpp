#include "TaskManager/schedule/host_loop.hpp"

#include "TaskManager/core.hpp"
#include "TaskManager/schedule/host_call.hpp"
#include "TaskManager/schedule/pieces.hpp"
#include "TaskManager/support/clock.hpp"
#include "TaskManager/trace/hooks.hpp"

namespace ceria::detail {

HostLoop::HostLoop(Node& node) : node_(node), helpers_(node.core->executor->workers() - 1) {
  for (Helper& helper : helpers_) {
    helper.loop = this;
    helper.run = [](Job& job) noexcept {
      auto& self = static_cast<Helper&>(job);
      const NodePtr reference(&self.loop->node_);
      self.queued.store(false);
      self.loop->work();
    };
  }
}

HostLoop::Plan HostLoop::plan_for(const Node& node) {
  const Work& work = node.details.work;
  const std::size_t workers = node.core->executor->workers();
  const Range range = range_of(node, window_of(node));
  if (work.io || workers == 1) {
    return {};
  }
  if (node.kind == Kind::fill) {
    const std::size_t unit = divide_up(64 * tuning::kib, node.arguments[1].type->size);
    return {false, 0, unit, divide_up(range[0], unit)};
  }
  const std::size_t last = range.dimensions - 1;
  const std::size_t granules = divide_up(range[last], work.granule);
  if (work.split && (!work.takes_block || granules >= 4 * workers)) {
    return {true, last, work.granule, granules};
  }
  if (!work.takes_block) {
    return {};
  }
  // The outermost dimension that has enough indices, or else the longest.
  std::size_t dimension = last;
  for (std::size_t inner = last; inner-- > 0 && range[dimension] < 4 * workers;) {
    dimension = range[inner] > range[dimension] ? inner : dimension;
  }
  // Parts of a row start on cache lines of their own, where there are enough.
  const std::size_t unit = dimension == 0 && range[0] >= 256 * workers ? 16 : 1;
  return {false, dimension, unit, divide_up(range[dimension], unit)};
}

std::size_t HostLoop::width(const Node& node) {
  return std::clamp<std::size_t>(plan_for(node).units, 1, node.core->executor->workers());
}

bool HostLoop::share_out(Node& node) {
  const Plan plan = plan_for(node);
  if (plan.units <= 1) {
    return false;
  }
  if (!node.loop) {
    node.loop = std::make_unique<HostLoop>(node);
  }
  HostLoop& loop = *node.loop;
  // Each call starts and merges its own copy of a reduction, so large ones get few calls.
  const bool costly = std::any_of(
      node.arguments.begin(), node.arguments.end(),
      [](const Argument& a) { return a.role == Role::reduce && bytes_of(a) > 16 * tuning::kib; });
  const std::size_t parts = (loop.helpers_.size() + 1) * (costly ? 1 : 16);
  loop.plan_ = plan;
  loop.begun_ = now();
  const std::size_t done =
      !costly && plan.units >= std::max<std::size_t>(256, parts) ? loop.start_alone() : 0;
  const std::int64_t spent = now() - loop.begun_;
  node.elapsed.store(spent, std::memory_order_relaxed);
  if (done == plan.units) {
    node.elapsed.store(
        spent * static_cast<std::int64_t>(node.details.origin == nullptr ? width(node) : 1),
        std::memory_order_relaxed);
    finish_on_host(node, true);
    return true;
  }
  // No part should take less time than handing it out does.
  const auto worthwhile = static_cast<std::size_t>(
      static_cast<double>(done) * tuning::shortest_part / static_cast<double>(spent + 1));
  loop.smallest_.store(std::max(divide_up(plan.units, parts), std::min(worthwhile, plan.units / 4)),
                       std::memory_order_relaxed);
  loop.unfinished_.store(plan.units - done, std::memory_order_relaxed);
  loop.parts_ = divide_up(plan.units - done, loop.smallest_);
  loop.recruited_.store(0, std::memory_order_relaxed);
  // A late helper could finish the loop, and free the node, before this thread claims a part.
  node.add_reference();
  const NodePtr reference(&node);
  loop.unclaimed_.store(plan.units - done);
  loop.work();
  return true;
}

/// Runs growing parts of a long range for a moment, and returns how many units that covered.
/// A loop that is over by then is not worth another core's cache misses.
std::size_t HostLoop::start_alone() {
  std::size_t done = 0;
  std::size_t size = divide_up(plan_.units, 1024);
  std::int64_t spent = 0;
  // It goes on past the moment if the end is near.
  while (
      done < plan_.units && !node_.has(Node::failing) &&
      (spent < tuning::loop_alone || static_cast<double>(spent) * static_cast<double>(plan_.units) <
                                         3.0 * tuning::loop_alone * static_cast<double>(done))) {
    const std::size_t begin = std::exchange(done, std::min(done + size, plan_.units));
    trace::call(node_.core->tracer.get(), node_, [&] { call({begin, done}); });
    size = std::min(4 * size, divide_up(plan_.units, 16));
    spent = now() - begun_;
  }
  return done;
}

/// Takes units, counted from the end of the range.
bool HostLoop::claim(Window& units) {
  std::size_t left = unclaimed_.load();
  while (left != 0) {
    const std::size_t share = left / (3 * (helpers_.size() + 1));
    const std::size_t count =
        std::min(left, std::max(share, smallest_.load(std::memory_order_relaxed)));
    if (unclaimed_.compare_exchange_weak(left, left - count)) {
      units = {plan_.units - left, plan_.units - left + count};
      return true;
    }
  }
  return false;
}

/// Each worker calls in a few more, so that the time to get all going grows with their logarithm.
void HostLoop::recruit() {
  constexpr std::size_t each = 3;
  if (unclaimed_.load(std::memory_order_relaxed) == 0) {
    return;
  }
  const std::size_t first = recruited_.fetch_add(each, std::memory_order_relaxed);
  const std::size_t end = std::min({first + each, helpers_.size(), parts_ - 1});
  for (std::size_t index = first; index < end; ++index) {
    if (Helper& helper = helpers_[index]; !helper.queued.exchange(true)) {
      node_.add_reference();
      helper.priority = node_.priority;
      node_.core->executor->post(helper, Handover::child);
    }
  }
}

void HostLoop::call(Window units) {
  Window window = window_of(node_);
  Block block{{}, range_of(node_, window).extent};
  const std::size_t begin = units.begin * plan_.unit;
  const std::size_t end = std::min(units.end * plan_.unit, block.end[plan_.dimension]);
  if (plan_.as_pieces) {
    window = {window.begin + begin, window.begin + end};
    block.end[plan_.dimension] = window.size();
  } else {
    block.begin[plan_.dimension] = begin;
    block.end[plan_.dimension] = end;
  }
  call_on_host(node_, window, block);
}

void HostLoop::work() {
  Window units;
  if (!claim(units)) {
    return;
  }
  recruit();
  const std::int64_t begin = node_.details.timed ? now() : 0;
  std::size_t finished = 0;
  trace::call(node_.core->tracer.get(), node_, [&] {
    do {
      if (!node_.has(Node::failing)) {
        call(units);
      }
      finished += units.size();
    } while (claim(units));
  });
  if (node_.details.timed) {
    node_.elapsed.fetch_add(now() - begin, std::memory_order_relaxed);
  }
  if (unfinished_.fetch_sub(finished, std::memory_order_acq_rel) == finished) {
    if (node_.details.timed && node_.details.origin == nullptr) {
      // Forking and joining count too, but not the wait for workers that were busy otherwise.
      const auto workers = static_cast<std::int64_t>(width(node_));
      const std::int64_t busy = node_.elapsed.load(std::memory_order_relaxed);
      node_.elapsed.store(
          std::min((now() - begun_) * workers, busy + tuning::longest_fork * workers),
          std::memory_order_relaxed);
    }
    finish_on_host(node_, true);
  }
}

}  // namespace ceria::detail
