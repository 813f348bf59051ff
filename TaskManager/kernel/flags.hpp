#pragma once

#include <ceria/kernel_options.hpp>

#include <filesystem>
#include <string>
#include <vector>

namespace ceria::detail {

/// `KernelOptions::options`, taken apart. Each list keeps the order given.
struct CompilerFlags {
  std::vector<Define> defines;                      ///< from `-D` and `--define-macro`
  std::vector<std::filesystem::path> include_dirs;  ///< from `-I` and `--include-path`
  std::vector<std::string> others;                  ///< one flag, or one flag's value, in each
};

/// An element may hold several flags, and a flag's value may be the next element. A macro or a
/// folder may hold blanks: it ends at the next flag outside quotes and brackets.
/// Throws `invalid_argument` for a `-D` without a name, or a quote that is not closed.
CompilerFlags parse_flags(const std::vector<std::string>& options);

}  // namespace ceria::detail
