#pragma once

#include "TaskManager/kernel/program.hpp"

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

/// What goes into an OpenCL compiler, and what its answers mean.
namespace ceria::detail::opencl {

struct CompilerInput {
  std::string text;
  std::string flags;
};

/// Throws for an option that the driver would read as several.
CompilerInput compiler_input(const BuildRequest& request);

/// The element type in a driver's name for a parameter's type, without qualifiers.
std::string element_type_name(std::string_view reported);

/// The type of one of the language's own names, such as "uint4".
std::optional<Type> builtin_type(std::string_view name);

/// OpenCL tells a typedef's or a struct's name and nothing else. A probe is a few empty kernels
/// whose required group sizes spell the type's size and kind, which needs no launch to read.
struct TypeProbe {
  static constexpr std::size_t kernels = 4;
  using Groups = std::array<std::array<std::size_t, 3>, kernels>;

  /// Goes once between the program and its probes. Without `kinds` they tell sizes only, which
  /// asks nothing of the compiler beyond the standard.
  static std::string prelude(bool kinds, bool samplers);

  [[nodiscard]] std::string kernel_name(std::size_t kernel) const;
  [[nodiscard]] std::string code() const;
  /// Null for a sampler.
  static std::optional<Type> decode(const Groups& groups);

  std::string type_name;
  std::size_t number = 0;
};

}  // namespace ceria::detail::opencl
