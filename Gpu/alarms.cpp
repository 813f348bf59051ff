#include "Gpu/alarms.hpp"

#include "TaskManager/base/text.hpp"
#include "TaskManager/device/late.hpp"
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
    auto reports = context_.device.allocate_pinned(count * sizeof(FaultFlags));
    auto flags = context_.device.allocate(count * spacing);
    clear({flags.get(), 0, count * spacing});
    for (std::size_t index = 0; index < count; ++index) {
      free_.push_back({{flags.get(), index * spacing, sizeof(FaultFlags)},
                       new (reports->data + index * sizeof(FaultFlags)) FaultFlags});
    }
    memory_.push_back(std::move(reports));
    memory_.push_back(std::move(flags));
  }
  // OpenCL leaves it undefined to write parts of one allocation from two queues at once.
  context_.queues.prepare(queue, cleared_, !reaches_host());
}

void Alarms::fetch(const Watch& watch, std::size_t queue) {
  if (!reaches_host()) {
    auto* const report = reinterpret_cast<std::byte*>(watch.alarm.report);
    context_.queues.note(queue,
                         context_.device.download(queue, report, watch.alarm.flags, Track::end));
    context_.queues.stamp(queue, cleared_, true);
  }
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
  const FaultFlags report = std::exchange(*watch.alarm.report, {});
  if (report.launch != 0 || report.over != 0 || job.is_failing()) {
    // Later launches would do nothing if the flags stayed, so a failure here loses the device.
    persist([&] { clear(watch.alarm.flags); });
  }
  if (report.launch == 0) {
    return nullptr;
  }
  try {
    const Work& work = *watch.launches.at(report.launch - 1);
    if (const Fault fault = Fault::decode(report.fault); fault.access == Fault::overflow) {
      throw overflow_error(work, std::abs(fault.offset) < Fault::far ? text(fault.offset) : "huge");
    }
    const Variant& variant = *work.variant(context_.accelerator.index);
    const Window window = job.batch != nullptr ? whole_window(work) : job.window;
    throw error_for_fault(report.fault, variant.judge->kernel,
                          setting_of({work, window, job.params}, variant));
  } catch (...) {
    return current_failure();
  }
}

}  // namespace ceria::detail
