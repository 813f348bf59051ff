#pragma once

#include "Gpu/device.hpp"
#include "Gpu/opencl/bindings.hpp"
#include "Gpu/opencl/launch_plan.hpp"
#include "Gpu/opencl/memory.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace ceria::detail::opencl {

/// A kernel that remembers its last launch, so that the driver hears only of what changed.
/// Only the thread that drives the device's queues calls `bind` and `plan`.
class Kernel final : public DeviceKernel {
 public:
  Kernel(cl::Kernel kernel, Signature described, bool sees_groups)
      : kernel_(std::move(kernel)), sees_groups_(sees_groups) {
    signature = std::move(described);
    bound_.resize(signature.parameters.size());
  }

  [[nodiscard]] cl_kernel get() const { return kernel_(); }

  /// `launch` is a number of this launch alone.
  void bind(const Context& context, std::span<const LaunchArgument> arguments,
            std::uint64_t launch) const {
    if (arguments.size() != bound_.size()) {
      throw context.failure(CL_INVALID_KERNEL_ARGS, "launch " + signature.name);
    }
    std::size_t local_bytes = signature.static_local_memory;
    for (cl_uint index = 0; index < arguments.size(); ++index) {
      const LaunchArgument& argument = arguments[index];
      const std::size_t bytes = argument.extent.bytes;
      if (argument.kind == LaunchArgument::Kind::buffer) {
        bind_buffer(context, index, argument, launch);
      } else if (argument.kind == LaunchArgument::Kind::local) {
        local_bytes += bytes;
        set(context, index, bytes, std::max<std::size_t>(bytes, 1), nullptr);
      } else {
        bind_value(context, index, {static_cast<const std::byte*>(argument.value), bytes});
      }
    }
    // PoCL aborts the process over this.
    if (local_bytes > context.info.local_memory) {
      throw Error(ErrorCode::limit_exceeded,
                  text(signature.name, " needs ", local_bytes, " bytes of local memory, but ",
                       context.info.id, " has ", context.info.local_memory));
    }
  }

  [[nodiscard]] const LaunchPlan& plan(const DeviceInfo& device, const Launch& launch) const {
    if (plan_.count == 0 || launch.range != range_ || launch.group != group_) {
      check_extents(signature, launch.range, device);
      plan_ = plan_launch(signature, launch.range, launch.group, sees_groups_,
                          device.type == DeviceType::gpu ? device.compute_units : 0);
      range_ = launch.range;
      group_ = launch.group;
    }
    return plan_;
  }

 private:
  struct Bound {
    bool valid = false;
    std::uint64_t identity = 0;  ///< a buffer's serial, or a size
    std::vector<std::byte> value;
  };

  void set(const Context& context, cl_uint index, std::uint64_t identity, std::size_t bytes,
           const void* value) const {
    Bound& bound = bound_[index];
    if (bound.valid && bound.identity == identity) {
      return;
    }
    const cl_int status = clSetKernelArg(kernel_(), index, bytes, value);
    bound.valid = status == CL_SUCCESS;
    bound.identity = identity;
    if (!bound.valid) {
      throw context.failure(status,
                            "pass " + signature.parameters[index].name + " to " + signature.name);
    }
  }

  void bind_buffer(const Context& context, cl_uint index, const LaunchArgument& argument,
                   std::uint64_t launch) const {
    const Extent& extent = argument.extent;
    if (extent.memory == nullptr || extent.bytes == 0) {
      return set(context, index, 0, sizeof(cl_mem), nullptr);
    }
    // The size of a constant buffer counts against the device's limit, used or not.
    const bool whole_will_do =
        extent.offset == 0 && argument.whole && !signature.parameters[index].constant_memory;
    Memory& memory = Memory::of(extent);
    const Handle& handle = whole_will_do ? memory.whole() : memory.part(context, extent, launch);
    set(context, index, handle.serial, sizeof(cl_mem), &handle.buffer());
  }

  void bind_value(const Context& context, cl_uint index, std::span<const std::byte> value) const {
    Bound& bound = bound_[index];
    if (!std::equal(value.begin(), value.end(), bound.value.begin(), bound.value.end())) {
      bound.valid = false;
      bound.value.assign(value.begin(), value.end());
    }
    set(context, index, 0, value.size(), value.data());
  }

  cl::Kernel kernel_;
  bool sees_groups_;
  mutable std::vector<Bound> bound_;
  mutable Range range_;
  mutable std::optional<Range> group_;
  mutable LaunchPlan plan_;
};

}  // namespace ceria::detail::opencl
