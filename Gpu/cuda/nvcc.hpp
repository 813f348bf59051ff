#pragma once

#include "Gpu/cuda/nvrtc.hpp"

#include <filesystem>
#include <string>
#include <vector>

/// The toolkit's own compiler, for files that NVRTC does not take.
namespace ceria::detail::cuda {

/// The one that `CERIA_NVCC` names; else one under `CUDA_HOME` or `CUDA_PATH`, on the `PATH`, or
/// under /usr/local/cuda. Empty if there is none.
std::filesystem::path find_nvcc();

/// As `run_nvrtc`, with a fatbin for code. With `only_names` there is no code and no stamp.
Output run_nvcc(const std::filesystem::path& nvcc, const std::string& source,
                const std::vector<std::string>& options, const std::vector<std::string>& names,
                bool only_names);

/// Whether nvcc would now read the same.
bool is_current(const Stamp& stamp);

}  // namespace ceria::detail::cuda
