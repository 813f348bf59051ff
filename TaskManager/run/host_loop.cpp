#include "TaskManager/run/host_loop.hpp"

#include "TaskManager/base/scratch.hpp"
#include "TaskManager/run/host_call.hpp"
#include "TaskManager/run/tiles.hpp"

namespace ceria::detail {

HostLoop::HostLoop(Node& node, Body& body, LoopMemory& memory)
    : node_(node), body_(body), memory_(memory), stretches_(node.context.executor->workers()) {
  for (Stretch& stretch : stretches_) {
    stretch.loop = this;
    stretch.lane = static_cast<std::uint16_t>(&stretch - stretches_.data());
    stretch.run = [](Job& job) noexcept {
      auto& self = static_cast<Stretch&>(job);
      const NodePtr<> reference(&self.loop->node_);
      self.queued.store(false);
      self.loop->work(self.lane);
    };
  }
}

HostLoop::Plan HostLoop::plan_for(const Work& work, Window window, std::size_t workers) {
  if (work.io || workers == 1) {
    return {};
  }
  const Range range = range_of_calls(work, window, workers);
  if (work.is_built_in()) {
    const std::size_t unit = divide_up(64 * tuning::kib, work.arguments[1].type->size);
    return {false, 0, unit, divide_up(range[0], unit)};
  }
  const std::size_t last = range.dimensions - 1;
  const std::optional<Range> tile = tile_of(work, window);
  const std::size_t granule = tile ? (*tile)[last] : work.granule;
  const std::size_t granules = divide_up(range[last], granule);
  if (work.split && work.worker_kernel() == nullptr &&
      (tile ? is_called_by_piece(work) : !work.takes_block || granules >= 4 * workers)) {
    return {true, last, granule, granules};
  }
  if (!work.takes_block) {
    return {};
  }
  const auto parts = [&](std::size_t d) {
    return tile ? divide_up(range[d], (*tile)[d]) : range[d];
  };
  // The outermost dimension that has enough parts, or else the one with the most.
  std::size_t dimension = last;
  for (std::size_t inner = last; inner-- > 0 && parts(dimension) < 4 * workers;) {
    dimension = parts(inner) > parts(dimension) ? inner : dimension;
  }
  // Parts of a row start on cache lines of their own, where there are enough.
  const std::size_t unit = tile                                          ? (*tile)[dimension]
                           : dimension == 0 && range[0] >= 256 * workers ? 16
                                                                         : 1;
  return {false, dimension, unit, divide_up(range[dimension], unit)};
}

std::size_t HostLoop::width(const Work& work, Window window, std::size_t workers) {
  return std::clamp<std::size_t>(plan_for(work, window, workers).units, 1, workers);
}

std::int64_t HostLoop::width() const {
  return static_cast<std::int64_t>(std::min(plan_.units, stretches_.size()));
}

void HostLoop::begin(const Run& run) {
  const Work& task = *run.work;
  Plan plan = plan_for(task, run.window, stretches_.size());
  const std::size_t coarser = divide_up(plan.units, UINT32_MAX);
  plan.unit *= coarser;
  plan.units = divide_up(plan.units, coarser);
  run_ = run;
  plan_ = plan;
  begun_ = now();
  key_ = LoopMemory::key_of(
      task.kernel ? static_cast<const void*>(task.kernel.get()) : task.closure_type,
      range_of(task, run.window).count());
  // Each call starts and merges its own copy of a reduction, so large ones get few calls.
  const bool costly = has_costly_copy(task);
  const bool fine = plan.units >= std::max<std::size_t>(256, 16 * stretches_.size());
  const bool alone = !costly && (fine || memory_.has_short_units(key_));
  const std::size_t done = alone ? start_alone(!fine) : 0;
  const std::int64_t spent = alone ? now() - begun_ : 0;
  if (done == plan.units) {
    body_.end_calls(spent * (run.is_piece ? 1 : width()));
    return;
  }
  busy_.store(spent, std::memory_order_relaxed);
  // No part should take less time than handing it out does.
  const auto worthwhile = static_cast<std::size_t>(
      static_cast<double>(done) * tuning::shortest_part / static_cast<double>(spent + 1));
  // A late helper could finish the loop, and free the node, before this thread claims a part.
  node_.add_reference();
  const NodePtr<> reference(&node_);
  const std::size_t smallest =
      std::max(divide_up(plan.units, stretches_.size() * (costly ? 1 : 128)),
               std::min(worthwhile, plan.units / 4));
  const std::size_t lane = node_.context.executor->own_lane();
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
    {
      const TracedCall traced(&node_);
      call({begin, done});
    }
    size = std::min(4 * size, divide_up(plan_.units, 8));
    spent = now() - begun_;
  }
  if (on_trust && spent > 100 * tuning::loop_alone) {
    memory_.distrust(key_);
  }
  return done;
}

/// Gives the units from `first` on to as many lanes as they are worth, an equal stretch to each.
void HostLoop::deal(std::size_t own, std::size_t first, std::size_t smallest) {
  const std::size_t units = plan_.units - first;
  lanes_ = std::max(node_.context.executor->working_lanes(), own + 1);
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
      node_.context.executor->post(helper, Handover::helper);
    }
  }
}

void HostLoop::call(Window units) {
  Window window = run_.window;
  Block block{{}, range_of_calls(*run_.work, window, stretches_.size()).extent};
  const std::size_t begin = units.begin * plan_.unit;
  const std::size_t end = std::min(units.end * plan_.unit, block.end[plan_.dimension]);
  if (plan_.as_pieces) {
    window = {window.begin + begin, window.begin + end};
    block.end[plan_.dimension] = window.size();
  } else {
    block.begin[plan_.dimension] = begin;
    block.end[plan_.dimension] = end;
  }
  body_.call(window, block);
}

void HostLoop::work(std::size_t lane, bool learn) {
  Window units;
  std::size_t source = lane;
  if (!claim_any(lane, source, units)) {
    return;
  }
  recruit(lane);
  const std::int64_t begin = run_.timed || learn ? now() : 0;
  std::size_t finished = 0;
  {
    const TracedCall traced(&node_);
    do {
      if (!node_.has(Node::failing)) {
        call(units);
      }
      finished += units.size();
    } while (claim_any(lane, source, units));
  }
  if (learn && now() - begin < tuning::loop_alone * static_cast<std::int64_t>(finished)) {
    memory_.trust(key_);
  }
  if (run_.timed) {
    busy_.fetch_add(now() - begin, std::memory_order_relaxed);
  }
  if (unfinished_.fetch_sub(finished, std::memory_order_acq_rel) == finished) {
    std::int64_t busy = busy_.load(std::memory_order_relaxed);
    if (run_.timed && !run_.is_piece) {
      // Forking and joining count too, but not the wait for workers that were busy otherwise.
      busy = std::min((now() - begun_) * width(), busy + tuning::longest_fork * width());
    }
    body_.end_calls(busy);
  }
}

}  // namespace ceria::detail
