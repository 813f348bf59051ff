#pragma once

#include "TaskManager/kernel/signature.hpp"

#include <ceria/device_info.hpp>
#include <ceria/range.hpp>

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>

namespace ceria::detail::opencl {

/// The one or two NDRanges that cover exactly the indices of a range.
struct LaunchPlan {
  struct Part {
    std::array<std::size_t, 3> offset{};
    std::array<std::size_t, 3> extent{};
  };

  std::array<Part, 2> parts{};
  std::size_t count = 0;
  unsigned dimensions = 1;
  std::array<std::size_t, 3> group{};  ///< zeros leave the choice to the driver
};

/// Whether code might learn the shape of its launch, other than by `get_global_id`.
bool may_see_groups(std::string_view code);

/// Throws `limit_exceeded` for a dimension of 2^32 or more, unless the device's driver is known to
/// take one. AMD's may keep only its low 32 bits, and Rusticl aborts.
void check_extents(const Signature& kernel, const Range& range, const DeviceInfo& device);

/// Groups must divide the range, so a prime one would run in groups of one. Such a range becomes a
/// bulk and a remainder, unless the kernel could tell. Throws for a launch that cannot be made.
/// `gpu_units` are the compute units of a GPU, or 0 on any other device.
LaunchPlan plan_launch(const Signature& kernel, const Range& range,
                       const std::optional<Range>& group, bool sees_groups,
                       std::size_t gpu_units = 0);

}  // namespace ceria::detail::opencl
