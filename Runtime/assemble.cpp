#include "Runtime/assemble.hpp"

#include "Cpu/workers.hpp"
#include "Gpu/cuda/cuda_devices.hpp"
#include "Gpu/gpu_scheduler.hpp"
#include "Gpu/opencl/opencl_devices.hpp"
#include "TaskManager/core.hpp"
#include "TaskManager/exit_guard.hpp"

#include <ceria/task_manager.hpp>

namespace ceria {
namespace {

detail::Devices list_devices(Api api) {
  return api == Api::cuda ? detail::cuda_devices() : detail::opencl_devices();
}

std::shared_ptr<detail::Core> make_core(const Config& config) {
  const detail::Settings settings = detail::resolve_settings(config);
  return assemble(settings, choose_devices(settings, list_devices));
}

}  // namespace

std::shared_ptr<detail::Core> detail::assemble(const Settings& settings, Devices devices) {
  const Topology topology;
  const std::size_t cores = topology.usable_cores();
  auto core = std::make_shared<Core>(
      settings, std::make_unique<Workers>(
                    topology, settings.cpu_workers != 0 ? settings.cpu_workers : cores));
  const auto copier =
      std::make_shared<Copier>(std::min(cores, tuning::copier_threads), core->executor->core_map);
  std::vector<GpuScheduler*> schedulers;
  for (auto& device : devices) {
    const DeviceInfo& info = device->info();
    const auto same_card =
        std::find_if(schedulers.begin(), schedulers.end(), [&](const GpuScheduler* other) {
          return !info.uuid.empty() && other->info().uuid == info.uuid &&
                 other->info().api != info.api && other->twin == nullptr;
        });
    auto scheduler = std::make_unique<GpuScheduler>(
        *core, std::move(device), copier, same_card != schedulers.end() ? *same_card : nullptr);
    schedulers.push_back(scheduler.get());
    core->add_accelerator(std::move(scheduler));
  }
  if (!schedulers.empty()) {
    guard_exit(core);
  }
  return core;
}

std::vector<DeviceInfo> devices() {
  std::vector<DeviceInfo> all;
  for (const Api api : {Api::opencl, Api::cuda}) {
    for (const auto& device : list_devices(api)) {
      all.push_back(device->info());
    }
  }
  return all;
}

std::size_t usable_cores() { return detail::Topology().usable_cores(); }

TaskManager::TaskManager() : TaskManager(Config{}) {}

TaskManager::TaskManager(const Config& config) : TaskManager(make_core(config)) {}

}  // namespace ceria
