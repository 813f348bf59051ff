#pragma once

#include "Gpu/cuda/context.hpp"

namespace ceria::detail::cuda {

using Allocation = OwnedResource<DeviceMemory, Address>;

/// Where an extent starts; 0 for an empty buffer.
inline Address address_of(const Extent& extent) {
  return extent.memory == nullptr ? 0
                                  : static_cast<Allocation*>(extent.memory)->handle + extent.offset;
}

/// These four keep the contracts of `Device`'s functions of the same names.
std::unique_ptr<DeviceMemory> allocate(const ContextPtr& context, std::size_t bytes);
std::unique_ptr<PinnedMemory> allocate_pinned(const ContextPtr& context, std::size_t bytes);
/// Pins huge pages of its own, which takes the driver far less time than allocating does.
std::unique_ptr<PinnedMemory> allocate_stage(const ContextPtr& context, std::size_t bytes);
std::unique_ptr<PinnedMemory> pin(const ContextPtr& context, std::byte* data, std::size_t bytes,
                                  bool keeps);
std::unique_ptr<DeviceMemory> adopt(const ContextPtr& context, int ordinal, const void* pointer,
                                    std::size_t bytes);

}  // namespace ceria::detail::cuda
