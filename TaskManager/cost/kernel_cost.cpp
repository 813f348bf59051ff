#include "TaskManager/cost/kernel_cost.hpp"

#include "TaskManager/base/tuning.hpp"

#include <algorithm>
#include <bit>

namespace ceria::detail {
namespace {

/// A sample this long is mostly work, not overhead, so it scales with the size.
constexpr double scalable = 100 * tuning::microsecond;

std::size_t bucket_of(double size) {
  return std::min<std::size_t>(std::bit_width(static_cast<std::uint64_t>(size)), 63);
}

}  // namespace

KernelCost::Estimate KernelCost::estimate(Processor processor, double size,
                                          double transfers) const {
  const Curve& curve = curves_[processor];
  Estimate estimate{.on_trial = curve.trials > 0};
  const std::size_t bucket = bucket_of(size);
  for (std::size_t step = 0; step < 2 * curve.points.size(); ++step) {
    const std::size_t distance = (step + 1) / 2;
    const std::size_t index = step % 2 == 1 ? bucket + distance : bucket - distance;
    if (index >= curve.points.size() || curve.points[index].samples == 0) {
      continue;
    }
    const Point& point = curve.points[index];
    estimate.time = point.time * size / point.size;
    const bool near = distance <= 1 || (point.time >= scalable && distance <= 3);
    // A first run pays for loading code and touching pages, and says little unless it is long.
    const bool warm = point.samples > 1 || point.time > 1000 * tuning::millisecond;
    // Old news is checked again, at a cost of about 1% of the time.
    const double trial = std::min(estimate.time + transfers, 10 * latest_);
    const bool old =
        curve.unwatched > curve.patience * std::max(50.0 * tuning::millisecond, 100 * trial);
    estimate.known = near && warm && !old;
    if (warm && !old) {
      estimate.floor = near                     ? estimate.time
                       : point.time >= scalable ? estimate.time / 4
                                                : std::min(estimate.time, point.time);
    }
    break;
  }
  return estimate;
}

/// What changed the time here, be it an argument or a stale file, may have changed it elsewhere.
void KernelCost::doubt_others(Processor processor) {
  next_doubt_ = 2 * samples_ + 8;
  for (Processor other = 0; other < curves_.size(); ++other) {
    for (Point& point : curves_[other].points) {
      point.samples = other != processor ? 0 : point.samples;
    }
  }
  extra_sharing_ = {};
}

void KernelCost::record(Processor processor, double size, double time) {
  Curve& curve = curves_[processor];
  Point& point = curve.points[bucket_of(size)];
  const double expected = point.samples != 0 ? point.time * size / point.size : time;
  const bool surprise = std::max(time, expected) > std::max(scalable, 3 * std::min(time, expected));
  curve.surprises = surprise && point.samples > 1 ? curve.surprises + 1 : 0;
  if (curve.surprises >= 2) {
    curve.surprises = 0;
    point.time = time;
    if (samples_ >= next_doubt_) {
      doubt_others(processor);
    }
  } else if (point.samples < 3 || (surprise && time < expected)) {
    point.time = std::min(time, expected);
  } else {
    point.time = expected + (std::min(time, 2 * expected) - expected) / 4;
  }
  point.size = size;
  point.samples = std::min<std::uint32_t>(point.samples + 1, 1000);

  curve.patience *= curve.unwatched > 50.0 * tuning::millisecond * curve.patience ? 2 : 1;
  for (Curve& other : curves_) {
    other.unwatched += time;
  }
  curve.unwatched = 0;
  latest_ = time;
  ++samples_;
  changed = true;
}

double KernelCost::sharing_penalty(double size) const {
  return 1 + extra_sharing_[bucket_of(size)];
}

void KernelCost::record_sharing(double size, double ratio, double weight) {
  float& extra = extra_sharing_[bucket_of(size)];
  extra += static_cast<float>(weight * (std::clamp(ratio, 1.0, 2.0) - 1 - extra));
}

}  // namespace ceria::detail
