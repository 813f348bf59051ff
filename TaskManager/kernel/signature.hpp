#pragma once

#include <ceria/detail/type.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace ceria::detail {

/// One parameter of a kernel, with typedefs resolved.
struct Parameter {
  enum class Kind : std::uint8_t {
    buffer,
    value,
    local,        ///< an OpenCL `__local` pointer
    unsupported,  ///< an image, sampler, pipe or queue
    /// Compiled code tells only its size, and maybe that it is an integer or else a pointer.
    untyped,
  };

  Kind kind = Kind::value;
  std::string name;       ///< empty where it is unknown
  std::string type_name;  ///< as a person would write it, of the element for a pointer
  Type type;              ///< of the element for a pointer
  bool is_const = false;  ///< a pointer to const, or into constant memory
  bool constant_memory = false;
  std::size_t variable_bytes = 0;  ///< not 0 if it stands for a variable, by `ceria::symbol`
};

/// What a compiled kernel takes and needs.
struct Signature {
  std::string name;
  std::vector<Parameter> parameters;
  std::array<std::size_t, 3> required_group{};  ///< zeros if the kernel requires none
  std::size_t max_group_size = 0;               ///< of this kernel on this device
  std::size_t static_local_memory = 0;          ///< bytes that the kernel declares itself
};

}  // namespace ceria::detail
