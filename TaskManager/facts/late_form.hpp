#pragma once

#include <ceria/detail/type.hpp>

#include <cstdint>
#include <string>
#include <vector>

namespace ceria::detail {

/// What a form of a kernel reads from its device's memory as it starts, so that the host need not
/// know it at the launch.
struct LateForm {
  /// A `value_of` argument.
  struct Value {
    std::uint32_t parameter = 0;
    Scalar scalar = Scalar::none;  ///< of its buffer, if that is another number than the parameter
    friend auto operator<=>(const Value&, const Value&) = default;
  };

  std::string kernel{};  ///< that has the next two; if empty, the form is of the whole file
  std::vector<Value> values{};
  Scalar count = Scalar::none;  ///< of `up_to`
  /// It does nothing once `FaultFlags::over` is set. Such PTX also suits an early launch.
  bool gated = false;

  friend auto operator<=>(const LateForm&, const LateForm&) = default;
};

}  // namespace ceria::detail
