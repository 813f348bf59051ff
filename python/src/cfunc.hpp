#pragma once

#include "python/src/types.hpp"

#include <ceria/detail/argument.hpp>
#include <ceria/detail/call.hpp>

#include <ffi.h>

#include <span>
#include <string>
#include <vector>

namespace ceria::python {

/// A compiled function that returns nothing, and takes numbers and pointers. It is called without
/// the interpreter's lock, so it holds no Python object: its code must be kept alive elsewhere.
class Cfunc {
 public:
  struct Parameter {
    bool is_pointer;
    const Type* type;  ///< null for `void*`
    std::string text;  ///< as its signature spells it
  };

  Cfunc(std::string name, std::uintptr_t address, std::vector<Parameter> parameters);
  Cfunc(const Cfunc&) = delete;
  Cfunc& operator=(const Cfunc&) = delete;

  [[nodiscard]] const std::string& name() const { return name_; }

  /// Throws unless it takes the first and the end of a block in each of `dimensions`, and then
  /// these arguments. Numbers whose values are known must fit.
  void check(unsigned dimensions, std::span<const detail::Argument> arguments) const;

  /// The arguments have been checked, and `slots` has one for each.
  void call(unsigned dimensions, const Block& block, std::span<const detail::Argument> arguments,
            std::span<const detail::Slot> slots) const;

 private:
  /// Converts the number at `value` for a parameter, or throws.
  std::uint64_t convert(std::size_t position, const Type& from, const void* value) const;

  std::string name_;
  void (*function_)();
  std::vector<Parameter> parameters_;
  std::vector<ffi_type*> types_;
  mutable ffi_cif interface_{};
};

}  // namespace ceria::python
