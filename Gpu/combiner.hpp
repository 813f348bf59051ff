#pragma once

#include "Gpu/device_context.hpp"

#include <exception>
#include <memory>

namespace ceria::detail {

/// Does a tail's work on a device. Only the device's thread calls.
///
/// Its kernel takes the totals, the parts, the bytes to skip at the start of the totals, the number
/// of elements, their `Scalar` and the `Reduction`.
class Combiner {
 public:
  /// What messages, and the tests' fake device, call the kernel's file.
  static constexpr const char* file = "<combine>";

  explicit Combiner(DeviceContext& context) : context_(context) {}

  /// Compiles the kernel at its first use. Once that has failed, it throws at once.
  void build();

  /// Sets a copy of the `reduce` argument `target` to the identity.
  void clear(std::size_t queue, const Argument& target, Extent copy);

  /// Combines `copy` into `total`, which is `target`'s place and need not be aligned for a kernel.
  EventPtr combine(std::size_t queue, const Argument& target, Extent total, Extent copy,
                   Track track);

 private:
  DeviceContext& context_;
  std::shared_ptr<const Program> program_;
  std::exception_ptr error_;
};

}  // namespace ceria::detail
