#pragma once

#include "Gpu/cuda/nvrtc.hpp"
#include "TaskManager/kernel/program.hpp"

#include <filesystem>
#include <string>
#include <vector>

namespace ceria::detail::cuda {

/// Throws `unsupported` if there is none.
const Nvrtc& need_nvrtc();

/// A source as NVIDIA's compilers have taken it: NVRTC, or failing that nvcc.
class Compilation {
 public:
  /// Throws `compile_failed` if neither does. The output's symbol is that of the request's
  /// instance.
  Compilation(const BuildRequest& request, int architecture);

  /// Runs the same compiler again, for the symbols of `names` alone, with text around the source.
  [[nodiscard]] Output look_up(std::string_view before, const std::string& after,
                               const std::vector<std::string>& names) const;

  Output output;

 private:
  const Nvrtc& nvrtc_;
  std::filesystem::path nvcc_;  ///< empty unless it is in use
  std::vector<std::string> options_;
  std::string text_;
};

}  // namespace ceria::detail::cuda
