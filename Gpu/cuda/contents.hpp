#pragma once

#include "TaskManager/kernel/signature.hpp"

#include <string>
#include <vector>

namespace ceria::detail::cuda {

/// What compiled code tells of itself.
struct Contents {
  struct Kernel {
    std::string symbol;
    Signature signature;               ///< without names, and with the types of `untyped_parameter`
    std::vector<std::string> zeros{};  ///< symbols of constant memory without a value that it uses
  };
  struct Variable {
    std::string symbol;
    std::size_t bytes = 0;
    bool is_constant = false;
  };

  std::vector<Kernel> kernels;
  std::vector<Variable> variables;
  bool is_cut_short = false;  ///< it ends inside a function
};

/// A parameter of which no more is known.
Parameter untyped_parameter(std::size_t bytes);

/// `max_group_size` is from `__launch_bounds__`, or 0. Text that is no PTX has no contents.
Contents read_ptx(const std::string& ptx);

/// Throws `compile_failed` for a compiled file of which the end is missing.
[[noreturn]] void refuse_cut_short(const std::string& name);

/// Whether the code is a cubin or a fatbin. Throws `compile_failed` if it is a part of one, since
/// the driver is not told a length. `name` is for that message.
bool is_whole_image(const std::string& code, const std::string& name);

}  // namespace ceria::detail::cuda
