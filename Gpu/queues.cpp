#include "Gpu/queues.hpp"

#include <ceria/error.hpp>

#include <algorithm>

namespace ceria::detail {
namespace {

/// Without its events nothing more can be known of a device.
template <class Step>
auto or_lost(Step step) {
  try {
    return persist(step);
  } catch (const Error& error) {
    throw Error(ErrorCode::device_lost, error.what());
  }
}

}  // namespace

std::size_t Queues::count_for(std::size_t stages) {
  return stages == 1 ? 1 : 2 + std::clamp<std::size_t>(stages / 2, 1, tuning::compute_queues);
}

std::size_t Queues::least_busy() const {
  const auto* best = std::min_element(
      lanes_.data(), lanes_.data() + compute_count(),
      [](const Lane& a, const Lane& b) { return a.issued - a.reached < b.issued - b.reached; });
  return static_cast<std::size_t>(best - lanes_.data());
}

void Queues::mark(std::size_t queue, EventPtr event, Timing timing) {
  Lane& lane = lanes_[queue];
  event = event ? std::move(event) : or_lost([&] { return device_.record(queue); });
  lane.marks.push_back({lane.issued, std::move(event), std::move(timing)});
  lane.marked = lane.issued;
  or_lost([&] { device_.flush(queue); });
}

bool Queues::follow(std::size_t queue, std::size_t other, std::uint64_t number) {
  std::uint64_t& followed = lanes_[queue].followed[other];
  Lane& source = lanes_[other];
  if (other == queue || number <= source.reached || number <= followed) {
    return false;
  }
  if (source.marked < number) {
    mark(other, nullptr, nullptr);
  }
  const auto found = std::ranges::lower_bound(source.marks, number, {}, &Mark::number);
  or_lost([&] { device_.wait(queue, *found->event); });
  followed = found->number;
  return true;
}

bool Queues::prepare(std::size_t queue, const Hazards& hazards, bool write) {
  bool waits = !write && follow(queue, hazards.writer, hazards.written);
  for (std::size_t other = 0; write && other < count_; ++other) {
    waits |= follow(queue, other, hazards.used[other]);
  }
  return waits;
}

std::uint64_t Queues::note(std::size_t queue, EventPtr event, Timing timing) {
  const std::uint64_t number = ++lanes_[queue].issued;
  if (event) {
    mark(queue, std::move(event), std::move(timing));
  }
  return number;
}

void Queues::stamp(std::size_t queue, Hazards& hazards, bool write) const {
  if (write) {
    // The write follows all earlier users, so it stands for them.
    hazards = {{}, queue, lanes_[queue].issued};
  }
  hazards.used[queue] = lanes_[queue].issued;
}

void Queues::seal() {
  for (std::size_t queue = 0; queue < count_; ++queue) {
    if (lanes_[queue].marked < lanes_[queue].issued) {
      mark(queue, nullptr, nullptr);
    }
  }
}

bool Queues::poll() {
  bool any = false;
  // Downloads first: whatever one of them waited for is then seen to have ended too.
  for (std::size_t queue = count_; queue-- > 0;) {
    Lane& lane = lanes_[queue];
    while (!lane.marks.empty() &&
           or_lost([&] { return device_.poll(*lane.marks.front().event); })) {
      const Mark& first = lane.marks.front();
      if (first.timing) {
        first.timing(or_lost([&] { return device_.interval(*first.event); }));
      }
      lane.reached = first.number;
      lane.marks.pop_front();
      any = true;
    }
  }
  return any;
}

bool Queues::idle(const Hazards& hazards) const {
  for (std::size_t queue = 0; queue < count_; ++queue) {
    if (!reached(queue, hazards.used[queue])) {
      return false;
    }
  }
  return true;
}

bool Queues::idle() const {
  return std::all_of(lanes_.begin(), lanes_.end(),
                     [](const Lane& lane) { return lane.reached == lane.issued; });
}

void Queues::abandon() {
  for (Lane& lane : lanes_) {
    lane.marks.clear();
    lane.reached = lane.marked = lane.issued;
  }
}

}  // namespace ceria::detail
