#pragma once

#include "Gpu/cuda/nvrtc.hpp"

#include <string>
#include <vector>

namespace ceria::detail::cuda {

/// What the cache keeps of a CUDA program beside its code and signatures.
struct Notes {
  struct Kernel {
    std::string symbol;
    std::string unfilled{};  ///< a `__constant__` variable that it reads, and that nothing sets
  };
  /// A variable that one of the last parameters stands for.
  struct Given {
    std::string symbol;
    std::size_t bytes = 0;
  };

  std::vector<Kernel> kernels;
  std::vector<Given> given;
  std::vector<std::string> variables;  ///< the names of those that could be given
  Stamp stamp;
};

/// A line for each item, which starts with its kind.
std::string write_notes(const Notes& notes);
Notes read_notes(const std::string& lines);

}  // namespace ceria::detail::cuda
