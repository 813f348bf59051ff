#include "Runtime/assemble.hpp"

#include "Compiler/library/compilers.hpp"
#include "Cpu/workers.hpp"
#include "Gpu/cuda/cuda_devices.hpp"
#include "Gpu/gpu_scheduler.hpp"
#include "Gpu/opencl/opencl_devices.hpp"
#include "TaskManager/api/core.hpp"
#include "TaskManager/base/system_limits.hpp"
#include "TaskManager/base/thread.hpp"

#include <ceria/task_manager.hpp>

namespace ceria {
namespace {

detail::Devices list_devices(Api api, const std::filesystem::path& cache_dir = {}) {
  const detail::ThreadDefaults for_the_drivers_threads;
  return api == Api::cuda ? detail::cuda_devices() : detail::opencl_devices(cache_dir);
}

std::shared_ptr<detail::Core> make_core(const Config& config) {
  const detail::Settings settings = detail::resolve_settings(config);
  const auto list = [&](Api api) {
    return list_devices(api, settings.devices == "auto" ? settings.cache_dir : "");
  };
  return assemble(settings, choose_devices(settings, list), detail::own_compiler());
}

}  // namespace

std::unique_ptr<detail::ProgramCompiler> detail::own_compiler([[maybe_unused]] PtxTarget* target) {
#ifdef CERIA_HAS_COMPILER
  return compiler::make_compiler(target);
#else
  return nullptr;
#endif
}

std::shared_ptr<detail::Core> detail::assemble(const Settings& settings, Devices devices,
                                               std::unique_ptr<ProgramCompiler> for_workers) {
  const Topology topology;
  const std::size_t cores = topology.usable_cores();
  auto core = std::make_shared<Core>(
      settings, std::make_unique<Workers>(
                    topology, settings.cpu_workers != 0 ? settings.cpu_workers : cores));
  if (for_workers) {
    core->processors.worker_programs =
        std::make_unique<ProgramCache>(*for_workers, settings.cache_dir);
    core->processors.worker_compiler = std::move(for_workers);
  }
  const auto copier =
      std::make_shared<Copier>(std::min(cores, tuning::copier_threads), core->executor->core_map);
  std::vector<GpuScheduler*> schedulers;
  for (auto& device : devices) {
    const DeviceInfo& info = device->info();
    const auto first_of_card = std::ranges::find_if(
        schedulers, [&](const GpuScheduler* other) { return same_card(other->info(), info); });
    PtxTarget* const target = core->processors.worker_compiler ? device->ptx_target() : nullptr;
    auto scheduler = std::make_unique<GpuScheduler>(
        *core, core->directory, schedulers.size(), std::move(device),
        target != nullptr ? own_compiler(target) : nullptr, copier,
        first_of_card != schedulers.end() ? *first_of_card : nullptr);
    schedulers.push_back(scheduler.get());
    core->add_accelerator(std::move(scheduler));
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

AvailableMemory available_memory() { return detail::memory_left(); }

TaskManager::TaskManager() : TaskManager(Config{}) {}

TaskManager::TaskManager(const Config& config)
    : TaskManager(detail::public_call([&] { return make_core(config); })) {}

}  // namespace ceria
