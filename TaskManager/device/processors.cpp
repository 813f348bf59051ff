#include "TaskManager/device/processors.hpp"

#include "TaskManager/base/text.hpp"

namespace ceria::detail {

void Processors::add(std::unique_ptr<Accelerator> accelerator) {
  if (accelerators.size() == DeviceSet::most) {
    throw Error(ErrorCode::limit_exceeded,
                text("a manager uses at most ", DeviceSet::most, " devices; list those it needs"));
  }
  devices.push_back(accelerator->info());
  accelerators.push_back(std::move(accelerator));
}

Accelerator& Processors::find(const std::string& id) const {
  if (const auto found = std::ranges::find(devices, id, &DeviceInfo::id); found != devices.end()) {
    return *accelerators[static_cast<std::size_t>(found - devices.begin())];
  }
  std::vector<std::string> known;
  known.reserve(devices.size());
  for (const DeviceInfo& info : devices) {
    known.push_back(device_text(info));
  }
  throw Error(ErrorCode::not_found,
              text("this manager does not use the device \"", id, "\"; it uses ",
                   known.empty() ? "none" : comma_list(known)));
}

Stats Processors::stats() const {
  Stats total;
  total.cpu_tasks = cpu_tasks.total();
  if (worker_programs) {
    total.programs_compiled = worker_programs->compiled();
    total.programs_loaded = worker_programs->loaded();
  }
  for (const auto& accelerator : accelerators) {
    const DeviceStats& device = total.devices.emplace_back(accelerator->stats());
    for (const auto counter :
         {&Counters::device_tasks, &Counters::bytes_uploaded, &Counters::bytes_downloaded,
          &Counters::evictions, &Counters::programs_compiled, &Counters::programs_loaded,
          &Counters::device_memory, &Counters::stage_memory}) {
      total.*counter += device.*counter;
    }
  }
  return total;
}

std::uint64_t Processors::progress() const {
  const Stats all = stats();
  return all.cpu_tasks + all.device_tasks;
}

}  // namespace ceria::detail
