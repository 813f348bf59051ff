#pragma once

#include <nanobind/nanobind.h>

#include <ceria/algorithms.hpp>

#include <functional>
#include <span>

namespace ceria::python {

namespace nb = nanobind;

/// A buffer's bytes, and the type of its elements.
using Operand = algorithms::Output;

/// A call that submits tasks on some buffers, such as `sort` or a message. `Session.run` lends
/// them, and makes the call without the interpreter's lock. It holds no Python object.
using Operation = std::function<Task(TaskManager& manager, std::span<const Operand> operands)>;

inline constexpr const char* operation_name = "ceria.Operation";

inline nb::capsule pack(Operation operation) {
  return {new Operation(std::move(operation)), operation_name,
          [](void* packed) noexcept { delete static_cast<Operation*>(packed); }};
}

}  // namespace ceria::python
