#include "tests/support/fake_device.hpp"

#include "Gpu/chores.hpp"
#include "Runtime/assemble.hpp"
#include "TaskManager/base/tuning.hpp"
#include "TaskManager/kernel/reduction.hpp"
#include "tests/support/fake_driver.hpp"

#include <numeric>

namespace ceria::fake {

std::size_t Counts::all_calls() const {
  return std::accumulate(calls.begin(), calls.end(), std::size_t{0});
}

Device::Device(const Options& options) : machine_(std::make_shared<Machine>(options)) {
  const detail::Parameter number = value<std::uint32_t>();
  const auto combine = [](const Call& call) {
    const detail::Type type{static_cast<detail::Scalar>(call.value<std::uint32_t>(4))};
    detail::Argument target;
    target.type = &type;
    target.count = call.value<std::uint32_t>(3);
    target.reduction = static_cast<Reduction>(call.value<std::uint32_t>(5));
    detail::combine(target, &call.arguments[0][call.value<std::uint32_t>(2)],
                    call.arguments[1].data());
    detail::fill_identity(target, call.arguments[1].data(), target.count);
  };
  add_kernel("combine",
             {buffer<std::byte>(), buffer<std::byte>(), number, number, number, number,
              value<std::uint64_t>(), buffer<const std::byte>()},
             combine, detail::Chores::file);
}

void Device::add_kernel(std::string name, std::vector<detail::Parameter> parameters, Body body,
                        const std::string& file) const {
  add_kernel({std::move(name), std::move(parameters)}, std::move(body), file);
}

void Device::add_kernel(detail::Signature signature, Body body, const std::string& file) const {
  signature.max_group_size = signature.max_group_size != 0 ? signature.max_group_size : 1024;
  std::erase_if(signature.parameters, [&](const detail::Parameter& parameter) {
    return parameter.kind == detail::Parameter::Kind::local && machine_->options.api == Api::cuda;
  });
  for (detail::Parameter& parameter : signature.parameters) {
    parameter.type.identity = nullptr;
  }
  const Lock lock(machine_->mutex);
  machine_->kernels.emplace(file,
                            std::make_shared<Entry>(Entry{std::move(signature), std::move(body)}));
}

std::unique_ptr<detail::Device> Device::connect() const {
  return std::make_unique<Driver>(machine_);
}

void Device::hold() const {
  const Lock lock(machine_->mutex);
  machine_->held = true;
}

void Device::resume() const {
  const Lock lock(machine_->mutex);
  machine_->held = false;
}

void Device::fail(Op op, std::size_t nth, std::size_t times) const {
  const Lock lock(machine_->mutex);
  const std::size_t first = machine_->counts[op] + nth;
  machine_->faults.at(static_cast<std::size_t>(op)) = {first,
                                                       first + std::min(times, SIZE_MAX - first)};
}

void Device::vanish(std::size_t nth) const {
  const Lock lock(machine_->mutex);
  if (nth == 0) {
    machine_->lose();
  }
  machine_->vanish_at = machine_->counts.all_calls() + nth;
}

Counts Device::counts() const {
  const Lock lock(machine_->mutex);
  return machine_->counts;
}

std::vector<std::size_t> Device::queue_use(Op op) const {
  const Lock lock(machine_->mutex);
  std::vector<std::size_t> use(machine_->queues);
  for (std::size_t queue = 0; queue < use.size(); ++queue) {
    use[queue] = machine_->lanes.at(queue).use.at(static_cast<std::size_t>(op));
  }
  return use;
}

std::vector<std::string> Device::take_breaches() const {
  const Lock lock(machine_->mutex);
  machine_->collecting = true;
  return std::exchange(machine_->breaches, {});
}

std::shared_ptr<std::byte> Device::allocate_foreign(std::size_t bytes) const {
  auto memory = std::make_shared<std::vector<std::byte>>(bytes, poison);
  const Lock lock(machine_->mutex);
  machine_->foreign[memory->data()] = bytes;
  return {memory->data(), [memory, machine = machine_](std::byte* data) {
            const Lock again(machine->mutex);
            machine->foreign.erase(data);
          }};
}

void* Device::foreign_stream() const { return &machine_->lanes[foreign_lane]; }

void Device::finish_foreign_stream() const {
  const Lock lock(machine_->mutex);
  Machine::Lane& lane = machine_->lanes[foreign_lane];
  for (; !lane.waiting.empty(); lane.waiting.pop_front()) {
    lane.waiting.front().second();
    ++lane.ended;
    --machine_->counts.queued;
  }
}

void Device::enqueue(void* stream, std::function<void()> work) {
  const auto& lane = *static_cast<Machine::Lane*>(stream);
  const Lock lock(lane.machine->mutex);
  lane.machine->enqueue(lane.index, std::move(work));
}

detail::Settings default_settings() {
  detail::Settings settings;
  settings.cpu_workers = 2;
  settings.stages = detail::tuning::stages;
  settings.max_pending = detail::tuning::max_pending;
  return settings;
}

TaskManager make_manager(const std::vector<Device>& devices, const detail::Settings& settings) {
  detail::Devices connected;
  for (const Device& device : devices) {
    connected.push_back(device.connect());
  }
  return TaskManager(detail::assemble(settings, std::move(connected)));
}

}  // namespace ceria::fake
