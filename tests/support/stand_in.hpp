#pragma once

#include "TaskManager/api/core.hpp"

#include <ceria/task_manager.hpp>

namespace ceria::test {

/// Has `Target::any` use a new manager's OpenCL CPU devices as it would use GPUs.
inline void stand_in_for_gpus(TaskManager& manager) {
  for (DeviceInfo& device : manager.core().processors.devices) {
    device.type = device.type == DeviceType::cpu ? DeviceType::accelerator : device.type;
  }
}

}  // namespace ceria::test
