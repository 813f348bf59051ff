#include "Gpu/opencl/launch_plan.hpp"

#include "Gpu/opencl/bindings.hpp"
#include "TaskManager/base/text.hpp"
#include "TaskManager/base/tuning.hpp"
#include "TaskManager/kernel/source_text.hpp"

#include <ceria/error.hpp>

#include <algorithm>
#include <bit>
#include <numeric>
#include <string>

namespace ceria::detail::opencl {
namespace {

/// A group this wide keeps a GPU's lanes busy.
constexpr std::size_t good_group = 32;
/// The bulk is a multiple of this.
constexpr std::size_t bulk_step = 256;
/// Below this many indices, a second launch costs more than narrow groups do.
constexpr std::size_t worth_two_launches = 16384;
/// Beyond this many indices, what a driver spends on choosing a group does not show.
constexpr std::size_t brief_launch = std::size_t{1} << 20U;
using tuning::largest_driver_index;

std::size_t largest_divisor(std::size_t number, std::size_t limit) {
  std::size_t divisor = std::max<std::size_t>(std::min(number, limit), 1);
  while (number % divisor != 0) {
    --divisor;
  }
  return divisor;
}

/// The dimension whose extent leaves the driver no good group, if there is one.
std::optional<std::size_t> awkward_dimension(const Range& range) {
  const auto* longest = std::max_element(range.extent.begin(), range.extent.end());
  const std::size_t dimension =
      range[0] >= good_group ? 0 : static_cast<std::size_t>(longest - range.extent.begin());
  const std::size_t extent = range[dimension];
  if (range.count() < worth_two_launches || extent <= bulk_step || extent % good_group == 0 ||
      largest_divisor(extent, bulk_step) >= good_group) {
    return std::nullopt;
  }
  return dimension;
}

void cut(LaunchPlan& plan, std::size_t dimension) {
  const std::size_t extent = plan.parts[0].extent[dimension];
  const std::size_t remainder = extent % bulk_step;
  // The remainder goes last, which keeps the bulk aligned, unless its offset would be too large.
  const std::size_t first = extent > largest_driver_index ? remainder : extent - remainder;
  plan.parts[1] = plan.parts[0];
  plan.parts[0].extent[dimension] = first;
  plan.parts[1].offset[dimension] = first;
  plan.parts[1].extent[dimension] = extent - first;
  plan.count = 2;
}

/// NVIDIA's driver takes a microsecond to choose a group, a fifth of a whole launch. This one is
/// as wide as still leaves a few groups to each compute unit; zeros if the range allows none.
std::array<std::size_t, 3> choose_group(const Signature& kernel, const Range& range,
                                        std::size_t compute_units) {
  const std::size_t wanted = std::min(
      std::clamp(std::bit_floor(range.count() / (2 * compute_units)), good_group, bulk_step),
      kernel.max_group_size);
  const std::size_t across =
      range[0] % good_group == 0 ? std::gcd(range[0], wanted) : largest_divisor(range[0], wanted);
  const std::size_t down = largest_divisor(range[1], wanted / across);
  if (const std::size_t size = across * down;
      size != range.count() && (size % good_group != 0 || 2 * size < wanted)) {
    return {};
  }
  return {across, down, 1};
}

void check_groups(const Signature& kernel, const LaunchPlan& plan) {
  for (std::size_t part = 0; part < plan.count; ++part) {
    double groups = 1;
    for (std::size_t d = 0; d < plan.dimensions; ++d) {
      const std::size_t extent = plan.parts[part].extent[d];
      if (plan.group[d] != 0 && extent % plan.group[d] != 0) {
        throw Error(ErrorCode::invalid_argument,
                    text(kernel.name, ": a group size of ", plan.group[d],
                         " does not divide a range of ", extent));
      }
      const std::size_t size = plan.group[d] != 0              ? plan.group[d]
                               : extent > largest_driver_index ? largest_divisor(extent, bulk_step)
                                                               : std::min(extent, bulk_step);
      groups *= static_cast<double>(extent) / static_cast<double>(size);
    }
    if (groups > static_cast<double>(largest_driver_index)) {
      throw Error(ErrorCode::limit_exceeded,
                  text(kernel.name, ": the range makes more than ", largest_driver_index,
                       " groups; round it up to a multiple of a larger group size"));
    }
  }
}

}  // namespace

bool may_see_groups(std::string_view code) {
  static constexpr std::array<std::string_view, 11> telling{"get_global_size",
                                                            "get_global_offset",
                                                            "get_global_linear",
                                                            "get_local",
                                                            "get_group",
                                                            "get_num_",
                                                            "get_enqueued",
                                                            "get_sub_group",
                                                            "get_max_sub",
                                                            "asm",
                                                            "__asm"};
  for (auto word = take_token(code); !word.empty(); word = take_token(code)) {
    // The start of one of the names may be pasted to the rest.
    const bool fragment = word.starts_with("get_");
    if (std::any_of(telling.begin(), telling.end(), [&](std::string_view name) {
          return word.starts_with(name) || (fragment && name.starts_with(word));
        })) {
      return true;
    }
  }
  return false;
}

void check_extents(const Signature& kernel, const Range& range, const DeviceInfo& device) {
  const std::size_t longest = std::ranges::max(range.extent);
  if (longest <= UINT32_MAX || device.platform.starts_with("NVIDIA") ||
      (device.type == DeviceType::cpu &&
       (device.platform == pocl_platform || device.platform.starts_with("Intel")))) {
    return;
  }
  throw Error(ErrorCode::limit_exceeded,
              text(kernel.name, ": the range has ", longest, " indices in one dimension, but ",
                   device_text(device), " takes at most ", UINT32_MAX,
                   "; use two dimensions, or several tasks"));
}

LaunchPlan plan_launch(const Signature& kernel, const Range& range,
                       const std::optional<Range>& group, bool sees_groups, std::size_t gpu_units) {
  LaunchPlan plan;
  plan.parts[0].extent = range.extent;
  plan.count = 1;
  plan.dimensions = range.dimensions;
  plan.group = group ? group->extent : kernel.required_group;
  for (unsigned d = plan.dimensions; d < 3; ++d) {
    plan.dimensions = plan.group[d] > 1 ? d + 1 : plan.dimensions;
  }
  if (plan.group[0] == 0 && !sees_groups) {
    if (const std::optional<std::size_t> dimension = awkward_dimension(range)) {
      cut(plan, *dimension);
    }
  }
  if (plan.group[0] == 0 && plan.count == 1 && gpu_units != 0 && range.count() <= brief_launch) {
    plan.group = choose_group(kernel, range, gpu_units);
  }
  check_groups(kernel, plan);
  return plan;
}

}  // namespace ceria::detail::opencl
