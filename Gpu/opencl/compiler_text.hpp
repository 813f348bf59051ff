#pragma once

#include "TaskManager/kernel/program.hpp"

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// What goes into an OpenCL compiler, and what its answers mean.
namespace ceria::detail::opencl {

struct CompilerInput {
  std::string text;
  std::string flags;
};

/// Throws for a flag that the driver would misread.
CompilerInput compiler_input(const BuildRequest& request);

/// The element type in a driver's name for a parameter's type, without qualifiers.
std::string element_type_name(std::string_view reported);

/// The type of one of the language's own names, such as "uint4".
std::optional<Type> builtin_type(std::string_view name);

/// OpenCL tells a typedef's or a struct's name and nothing else. A probe is a kernel, added to the
/// program and run once, that writes a record for each type.
struct TypeProbe {
  enum class Method : std::uint8_t {
    builtins,    ///< any type, if the compiler has GCC's or Clang's built-in functions
    arithmetic,  ///< standard OpenCL C, which compiles for numbers and vectors only
    size,        ///< standard OpenCL C
  };
  /// The size, the kind or the lanes, and the first bytes of -1 / 2 in that type.
  using Record = std::array<std::uint64_t, 3>;
  static constexpr const char* kernel_name = "ceria_probe";

  [[nodiscard]] std::string added_to(const std::string& program) const;
  /// Null for a sampler.
  [[nodiscard]] std::optional<Type> decode(const Record& record) const;

  Method method;
  std::vector<std::string> type_names;
};

}  // namespace ceria::detail::opencl
