#pragma once

#include "Gpu/device.hpp"
#include "Gpu/opencl/bindings.hpp"

namespace ceria::detail::opencl {

/// `Device::compile` and `Device::load`. The programs' kernels are `opencl::Kernel`s.
Program compile_program(const Context& context, const BuildRequest& request, Binary& binary);
Program load_program(const Context& context, const Binary& binary);

}  // namespace ceria::detail::opencl
