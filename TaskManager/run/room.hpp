#pragma once

#include "TaskManager/coherence/storage.hpp"
#include "TaskManager/device/accelerator.hpp"

namespace ceria::detail {

/// What `indices` of a task need of a device's memory. The program's own memory there is free.
inline Footprint need_on(const Accelerator& device, const Work& work, std::size_t indices) {
  Footprint need = footprint_of(work, indices);
  for (const Argument& argument : work.arguments) {
    if (is_data(argument) && argument.storage->foreign &&
        argument.storage->foreign->replica->device == &device) {
      need = {need.bytes - std::min(need.bytes, bytes_of(argument)), 0};
    }
  }
  return need;
}

/// The most work-items in a group of a kernel there. An OpenCL driver's word on the kernel counts
/// alone: AMD's says 256 of the device, and more of a kernel that requires more.
inline std::size_t largest_group(const Signature& kernel, const DeviceInfo& device) {
  const std::size_t own =
      kernel.max_group_size != 0 ? kernel.max_group_size : device.max_group_size;
  return device.api == Api::opencl ? own : std::min(own, device.max_group_size);
}

inline bool suits_device(const Range& group, const Signature& kernel, const DeviceInfo& device) {
  return std::ranges::equal(group.extent, device.max_group_extent, std::less_equal()) &&
         group.count() <= largest_group(kernel, device);
}

inline bool has_room(const Accelerator& device, Footprint need) {
  return need.bytes <= device.capacity() && need.largest <= device.info().max_allocation;
}

}  // namespace ceria::detail
