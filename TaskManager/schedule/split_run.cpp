#include "TaskManager/schedule/split_run.hpp"

#include "TaskManager/core.hpp"
#include "TaskManager/schedule/pieces.hpp"
#include "TaskManager/support/clock.hpp"
#include "TaskManager/task/lifecycle.hpp"

namespace ceria::detail {

SplitRun::Lane SplitRun::make_lane(const Share& share) const {
  const Work& work = whole_->details.work;
  const std::size_t extent = last_extent(work.range);
  Lane lane{share, work.granule, extent, stealing_ ? std::size_t{2} : 1};
  const Accelerator* device = whole_->core->scheduler.accelerator(share.processor);
  if (device == nullptr) {
    return lane;
  }
  const std::size_t stages = whole_->core->settings.stages;
  lane.window = stealing_ ? std::min<std::size_t>(stages, 3) : stages;
  const Footprint all = footprint_of(*whole_, share.window.size());
  // A share of repeated steps stays in one piece, unless it is alone and has yet to be uploaded.
  if (!stealing_ && share.window.size() < extent && all.bytes <= device->capacity() / 2 &&
      all.largest <= device->info().max_allocation) {
    return lane;
  }
  std::size_t per_index = 0;
  std::size_t widest = 1;
  for (const Argument& argument : whole_->arguments) {
    const std::size_t bytes = argument.split ? argument.stride * argument.type->size : 0;
    per_index += bytes;
    widest = std::max(widest, bytes);
  }
  const std::size_t fixed = footprint_of(*whole_, 0).bytes;
  const std::size_t room =
      (device->capacity() - std::min(device->capacity(), fixed)) / (2 * stages);
  const std::size_t bytes =
      std::clamp(extent * widest / 16, tuning::smallest_piece, tuning::largest_piece);
  // A launch with too few work-items leaves most of a GPU idle.
  const std::size_t filling =
      device->info().type == DeviceType::cpu
          ? 1
          : device->info().compute_units * 2048 / (work.range.count() / extent);
  const std::size_t most = std::min(room / per_index, device->info().max_allocation / widest / 2);
  const auto granules = [&](std::size_t indices) {
    return std::max<std::size_t>(std::min(indices, most) / work.granule, 1) * work.granule;
  };
  lane.smallest = granules(std::min(filling, share.window.size() / 2));
  lane.largest = granules(std::max(bytes / widest, std::min(filling, 16 * bytes / widest)));
  lane.smallest = std::min(lane.smallest, lane.largest);
  return lane;
}

void SplitRun::begin(Node& whole, const SharePlan& plan) {
  std::unique_lock lock(mutex_);
  whole_ = &whole;
  stealing_ = plan.stealing;
  timed_ = whole.details.cost != nullptr;
  expected_ = plan.shares.size() > 1 ? plan.expected : 0;
  begun_ = now();
  holding_ = true;
  unsent_.clear();
  lanes_.clear();
  for (const Share& share : plan.shares) {
    lanes_.push_back(make_lane(share));
  }
  reserves_core_ =
      stealing_ && expected_ > 2 * tuning::millisecond && plan.shares[0].processor == cpu_processor;
  whole.core->executor->reserve_core(reserves_core_ ? 1 : 0);
  refill(lock);
}

/// Indices a nanosecond, as seen so far; before its first piece ends, the most that it can be.
double SplitRun::rate(const Lane& lane, double elapsed) const {
  const double planned = lane.share.per_index > 0 ? 1 / lane.share.per_index : 0;
  const double at_most = static_cast<double>(std::max<std::size_t>(lane.claimed, 1)) / elapsed;
  if (lane.finished == 0) {
    return planned > 0 ? std::min(planned, at_most) : at_most;
  }
  return std::clamp(planned, static_cast<double>(lane.finished) / elapsed, at_most);
}

/// Takes the far end of the share that will end last, as much as lets both end together.
void SplitRun::steal(Lane& thief, double elapsed) {
  const auto time_left = [&](const Lane& lane) {
    return static_cast<double>(lane.claimed - lane.finished + lane.share.window.size()) /
           rate(lane, elapsed);
  };
  Lane* victim = nullptr;
  for (Lane& lane : lanes_) {
    if (lane.share.window.size() != 0 &&
        (victim == nullptr || time_left(lane) > time_left(*victim))) {
      victim = &lane;
    }
  }
  if (victim == nullptr || thief.finished == 0) {
    return;
  }
  const double gap = time_left(*victim) - time_left(thief) - thief.share.latency;
  const double fair = gap / (1 / rate(thief, elapsed) + 1 / rate(*victim, elapsed));
  Window& rest = victim->share.window;
  const auto amount =
      static_cast<std::size_t>(std::clamp(fair, 0.0, static_cast<double>(rest.size())));
  const std::size_t cut =
      std::min(round_up(rest.end - amount, whole_->details.work.granule), rest.end);
  thief.share.window = {cut, rest.end};
  rest.end = cut;
}

Node& SplitRun::cut_piece(Lane& lane, double elapsed) {
  Window& rest = lane.share.window;
  std::size_t size = lane.largest;
  if (stealing_) {
    // Small at first if the rate is unknown, and shrinking towards the end to keep the tail short.
    const bool blind = lane.finished == 0 && lane.share.per_index == 0;
    const double pace = blind                ? 0
                        : lane.finished != 0 ? rate(lane, elapsed)
                                             : 1 / lane.share.per_index;
    const auto worthwhile = static_cast<std::size_t>(tuning::shortest_piece * pace);
    size = std::max(rest.size() / (blind ? 16 : lane.window + 2), worthwhile);
    size = std::clamp(round_up(size, whole_->details.work.granule), lane.smallest,
                      std::max(lane.largest, lane.smallest));
  }
  const Window window{rest.begin, rest.begin + std::min(size, rest.size())};
  rest.begin = window.end;
  lane.claimed += window.size();
  ++lane.in_flight;

  if (spare_.empty()) {
    spare_.push_back(pieces_.emplace_back(new Node(*whole_->core)).get());
  }
  Node& piece = *spare_.back();
  spare_.pop_back();
  piece.recycle();
  piece.imitate(*whole_);
  for (Argument& argument : piece.arguments) {
    argument = piece_of(argument, window);
  }
  piece.observer = this;
  piece.root = whole_->root;
  piece.details.origin = whole_;
  piece.details.window = window;
  piece.details.slot = static_cast<std::size_t>(&lane - lanes_.data());
  piece.details.timed = timed_;
  piece.details.device = whole_->core->scheduler.accelerator(lane.share.processor);
  whole_->holds.fetch_add(1, std::memory_order_relaxed);
  whole_->parts.fetch_add(1, std::memory_order_relaxed);
  return piece;
}

void SplitRun::refill(std::unique_lock<std::mutex>& lock) {
  Node& whole = *whole_;
  const auto elapsed = static_cast<double>(now() - begun_ + 1);
  SmallVector<Node*, 16> fresh;
  const bool failed = whole.has(Node::failing);
  for (Lane& lane : lanes_) {
    while (holding_ && !failed && lane.in_flight < lane.window) {
      if (lane.share.window.size() == 0 && stealing_) {
        steal(lane, elapsed);
      }
      if (lane.share.window.size() == 0) {
        break;
      }
      fresh.push_back(&cut_piece(lane, elapsed));
    }
  }
  const bool handed_out = failed || std::all_of(lanes_.begin(), lanes_.end(), [](const Lane& lane) {
                            return lane.share.window.size() == 0;
                          });
  const bool last = handed_out && std::exchange(holding_, false);
  if (last && std::exchange(reserves_core_, false)) {
    whole.core->executor->reserve_core(-1);
  }
  lock.unlock();
  // Devices first: they take longer to get going.
  for (std::size_t index = fresh.size(); index-- > 0;) {
    if (fresh[index]->details.device == nullptr) {
      std::rotate(fresh.begin() + index, fresh.begin() + index + 1, fresh.end());
    }
  }
  for (Node* piece : fresh) {
    whole.core->scheduler.send(*piece, Handover::shared);
  }
  if (last) {
    drop_hold(whole);
  }
}

void SplitRun::on_released(Node& piece, bool ending_job) {
  Node& whole = *whole_;
  if (piece.has(Node::failed)) {
    fail(whole, piece.details.failure);
  }
  std::unique_lock lock(mutex_);
  if (piece.details.device != nullptr) {
    unsent_.push_back(piece.details.window);
  }
  if (const std::uint64_t wanted = whole.wanted_home.load(std::memory_order_relaxed)) {
    for (const Window window : unsent_) {
      for (std::size_t index = 0; index < std::min<std::size_t>(whole.arguments.size(), 64);
           ++index) {
        if ((wanted >> index & 1) != 0) {
          whole.core->directory.send_home(span_of(piece_of(whole.arguments[index], window)));
        }
      }
    }
    unsent_.clear();
  }
  if (stealing_) {
    lock.unlock();
  } else {
    --lanes_[piece.details.slot].in_flight;
    refill(lock);
  }
  drop_hold(whole, ending_job);
}

void SplitRun::on_done(Node& piece, bool ending_job) {
  Node& whole = *whole_;
  if (piece.has(Node::failed)) {
    fail(whole, piece.details.failure);
  }
  std::unique_lock lock(mutex_);
  Lane& lane = lanes_[piece.details.slot];
  lane.finished += piece.details.window.size();
  if (const std::int64_t time = piece.elapsed; time > 0 && piece.details.refused.empty()) {
    lane.timed += piece.details.window.size();
    lane.time += static_cast<double>(time);
  }
  spare_.push_back(&piece);
  lane.in_flight -= stealing_ ? 1 : 0;
  refill(lock);
  drop_part(whole, ending_job);
}

void SplitRun::report(KernelCost& cost) {
  const double size = size_of(*whole_);
  const auto extent = static_cast<double>(last_extent(whole_->details.work.range));
  for (const Lane& lane : lanes_) {
    if (lane.timed != 0) {
      cost.record(lane.share.processor, size, lane.time * extent / static_cast<double>(lane.timed));
    }
  }
  if (expected_ > 0 && stealing_) {
    cost.record_sharing(size, static_cast<double>(now() - begun_) / expected_, 0.35);
  }
}

}  // namespace ceria::detail
