#include "Gpu/alarms.hpp"

#include "TaskManager/device/verdicts.hpp"
#include "TaskManager/kernel/violation.hpp"

namespace ceria::detail {

void Alarms::clear(Extent flags) {
  const std::array<std::byte, 4> zeros{};
  Queues& queues = context_.queues;
  for (std::size_t queue = 0; queue < queues.compute_count(); ++queue) {
    queues.stamp(queue, cleared_, false);  // any launch so far may use the same allocation
  }
  queues.prepare(0, cleared_, true);
  context_.device.fill(0, flags, zeros, Track::none);
  queues.note(0, nullptr);
  queues.stamp(0, cleared_, true);
}

void Alarms::prepare(std::size_t queue) {
  if (free_.empty()) {
    constexpr std::size_t count = 256;
    // Each has a cache line of its own, and may be a kernel's argument.
    const std::size_t spacing = std::max<std::size_t>(context_.accelerator.alignment(), 128);
    memory_.reserve(memory_.size() + 2);
    free_.reserve(memory_.size() / 2 * count + count);
    auto reports = context_.device.allocate_pinned(count * sizeof(FaultReport));
    auto flags = context_.device.allocate(count * spacing);
    clear({flags.get(), 0, count * spacing});
    for (std::size_t index = 0; index < count; ++index) {
      free_.push_back({{flags.get(), index * spacing, sizeof(FaultFlags)},
                       new (reports->data + index * sizeof(FaultReport)) FaultReport});
    }
    memory_.push_back(std::move(reports));
    memory_.push_back(std::move(flags));
  }
  context_.queues.prepare(queue, cleared_, false);
}

std::shared_ptr<Watch> Alarms::take() {
  auto* const watch = new Watch{free_.back(), {}};
  free_.pop_back();
  return {watch, [this](Watch* ended) {
            free_.push_back(ended->alarm);
            delete ended;
          }};
}

FailurePtr Alarms::read(const Watch& watch, const DeviceJob& job) {
  const FaultReport report = std::exchange(*watch.alarm.report, {});
  if (report.launch == 0) {
    return nullptr;
  }
  // Later launches would do nothing if the flags stayed, so a failure here loses the device.
  persist([&] { clear(watch.alarm.flags); });
  try {
    const Work& work = *watch.launches.at(report.launch - 1);
    const Variant& variant = *work.variant(context_.accelerator.index);
    const Window window = job.batch != nullptr ? whole_window(work) : job.window;
    throw error_for_fault(report.fault, variant.judge->kernel,
                          setting_of({work, window, job.params}, variant));
  } catch (...) {
    return current_failure();
  }
}

}  // namespace ceria::detail
