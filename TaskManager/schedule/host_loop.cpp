#include "TaskManager/schedule/host_loop.hpp"

#include "TaskManager/core.hpp"
#include "TaskManager/schedule/host_call.hpp"
#include "TaskManager/schedule/pieces.hpp"
#include "TaskManager/support/clock.hpp"
#include "TaskManager/trace/hooks.hpp"

namespace ceria::detail {

HostLoop::HostLoop(Node& node) : node_(node), stretches_(node.core->executor->workers()) {
  for (Stretch& stretch : stretches_) {
    stretch.loop = this;
    stretch.lane = static_cast<std::uint16_t>(&stretch - stretches_.data());
    stretch.run = [](Job& job) noexcept {
      auto& self = static_cast<Stretch&>(job);
      const NodePtr reference(&self.loop->node_);
      self.queued.store(false);
      self.loop->work(self.lane);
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
  Plan plan = plan_for(node);
  if (plan.units <= 1) {
    return false;
  }
  const std::size_t coarser = divide_up(plan.units, UINT32_MAX);
  plan.unit *= coarser;
  plan.units = divide_up(plan.units, coarser);
  if (!node.loop) {
    node.loop = std::make_unique<HostLoop>(node);
  }
  node.loop->begin(plan);
  return true;
}

void HostLoop::begin(const Plan& plan) {
  const Node& whole = node_.whole();
  const Implementations* kernel = whole.details.work.implementations;
  plan_ = plan;
  begun_ = now();
  key_ = LoopMemory::key_of(kernel != nullptr ? static_cast<const void*>(kernel)
                                              : reinterpret_cast<const void*>(whole.invoke),
                            range_of(node_, window_of(node_)).count());
  // Each call starts and merges its own copy of a reduction, so large ones get few calls.
  const bool costly = std::any_of(
      node_.arguments.begin(), node_.arguments.end(),
      [](const Argument& a) { return a.role == Role::reduce && bytes_of(a) > 16 * tuning::kib; });
  const bool fine = plan.units >= std::max<std::size_t>(256, 16 * stretches_.size());
  const bool alone = !costly && (fine || node_.core->scheduler.loops.has_short_units(key_));
  const std::size_t done = alone ? start_alone(!fine) : 0;
  const std::int64_t spent = alone ? now() - begun_ : 0;
  if (done == plan.units) {
    node_.elapsed.store(
        spent * static_cast<std::int64_t>(node_.details.origin == nullptr ? width(node_) : 1),
        std::memory_order_relaxed);
    finish_on_host(node_, true);
    return;
  }
  node_.elapsed.store(spent, std::memory_order_relaxed);
  // No part should take less time than handing it out does.
  const auto worthwhile = static_cast<std::size_t>(
      static_cast<double>(done) * tuning::shortest_part / static_cast<double>(spent + 1));
  // A late helper could finish the loop, and free the node, before this thread claims a part.
  node_.add_reference();
  const NodePtr reference(&node_);
  const std::size_t smallest =
      std::max(divide_up(plan.units, stretches_.size() * (costly ? 1 : 128)),
               std::min(worthwhile, plan.units / 4));
  const std::size_t lane = node_.core->executor->own_lane();
  deal(lane, done, smallest);
  work(lane, !alone && !costly);
}

/// Runs growing parts of a range for a moment, and returns how many units that covered.
/// A loop that is over by then is not worth another core's cache misses.
std::size_t HostLoop::start_alone(bool on_trust) {
  std::size_t done = 0;
  std::size_t size = divide_up(plan_.units, 16384);
  std::int64_t spent = 0;
  // It goes on past the moment if the end is near.
  while (
      done < plan_.units && !node_.has(Node::failing) &&
      (spent < tuning::loop_alone || static_cast<double>(spent) * static_cast<double>(plan_.units) <
                                         3.0 * tuning::loop_alone * static_cast<double>(done))) {
    const std::size_t begin = std::exchange(done, std::min(done + size, plan_.units));
    trace::call(node_.core->tracer.get(), node_, [&] { call({begin, done}); });
    size = std::min(4 * size, divide_up(plan_.units, 8));
    spent = now() - begun_;
  }
  if (on_trust && spent > 100 * tuning::loop_alone) {
    node_.core->scheduler.loops.distrust(key_);
  }
  return done;
}

/// Gives the units from `first` on to as many lanes as they are worth, an equal stretch to each.
void HostLoop::deal(std::size_t own, std::size_t first, std::size_t smallest) {
  const std::size_t units = plan_.units - first;
  lanes_ = std::max(node_.core->executor->working_lanes(), own + 1);
  first_lane_ = own;
  used_ = std::min(lanes_, divide_up(units, smallest));
  smallest_.store(smallest, std::memory_order_relaxed);
  unfinished_.store(units, std::memory_order_relaxed);
  const std::size_t base = used_ == lanes_ ? 0 : own;
  const std::size_t lanes = lanes_;
  const std::size_t used = used_;
  for (std::size_t index = 0; index < used; ++index) {
    stretches_[(base + index) % lanes].left.store(
        {static_cast<std::uint32_t>(first + units * index / used),
         static_cast<std::uint32_t>(first + units * (index + 1) / used)},
        std::memory_order_release);
  }
}

/// The owner takes from the front, and others from the back.
bool HostLoop::claim(Stretch& stretch, bool own, Window& units) {
  Units left = stretch.left.load(std::memory_order_acquire);
  while (left.size() != 0) {
    const auto count = static_cast<std::uint32_t>(std::min<std::size_t>(
        left.size(),
        std::max<std::size_t>(left.size() / 4, smallest_.load(std::memory_order_relaxed))));
    const Units front{left.begin, own ? left.begin + count : left.end - count};
    const Units back{front.end, left.end};
    if (stretch.left.compare_exchange_weak(left, own ? back : front)) {
      units = own ? Window{front.begin, front.end} : Window{back.begin, back.end};
      return true;
    }
  }
  return false;
}

/// From `source` while that lasts, and then from the longest stretch.
bool HostLoop::claim_any(std::size_t lane, std::size_t& source, Window& units) {
  while (!claim(stretches_[source], source == lane, units)) {
    std::size_t most = 0;
    for (std::size_t step = 1; step <= stretches_.size(); ++step) {
      const std::size_t other =
          lane + step - (lane + step < stretches_.size() ? 0 : stretches_.size());
      if (const std::size_t size = stretches_[other].left.load(std::memory_order_relaxed).size();
          size > most) {
        most = size;
        source = other;
      }
    }
    if (most == 0) {
      return false;
    }
  }
  return true;
}

/// Each worker calls in a few more, so that the time to get all going grows with their logarithm.
void HostLoop::recruit(std::size_t lane) {
  constexpr std::size_t each = 4;
  const std::size_t rank = (lane + lanes_ - first_lane_) % lanes_;
  for (std::size_t next = each * rank + 1; next < std::min(each * (rank + 1) + 1, used_); ++next) {
    if (Stretch& helper = stretches_[(first_lane_ + next) % lanes_];
        !helper.queued.exchange(true)) {
      node_.add_reference();
      helper.priority = node_.priority;
      node_.core->executor->post(helper, Handover::helper);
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

void HostLoop::work(std::size_t lane, bool learn) {
  Window units;
  std::size_t source = lane;
  if (!claim_any(lane, source, units)) {
    return;
  }
  recruit(lane);
  const std::int64_t begin = node_.details.timed || learn ? now() : 0;
  std::size_t finished = 0;
  trace::call(node_.core->tracer.get(), node_, [&] {
    do {
      if (!node_.has(Node::failing)) {
        call(units);
      }
      finished += units.size();
    } while (claim_any(lane, source, units));
  });
  if (learn && now() - begin < tuning::loop_alone * static_cast<std::int64_t>(finished)) {
    node_.core->scheduler.loops.trust(key_);
  }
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
