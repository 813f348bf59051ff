#pragma once

#include "TaskManager/kernel/program.hpp"

#include <filesystem>
#include <map>

/// Results of `ceria-compiler` that are embedded in a program, like its kernel files.
namespace ceria::compiler {

struct Precompiled {
  std::map<std::string, std::string> files;  ///< to embed, by name
  std::vector<std::string> left_out;         ///< why some kernels have no code
};

/// Has `program` compile for every level of CPU. Throws if the file has no code for the workers.
Precompiled precompile(const std::filesystem::path& program, const detail::BuildRequest& request);

/// The encoded result for the highest level up to `cpu_level`, if one is embedded.
std::optional<std::string> find_precompiled(const detail::BuildRequest& request, int cpu_level);

/// For a request that has none. Empty unless the file has results for other requests.
std::string why_not_precompiled(const detail::BuildRequest& request);

}  // namespace ceria::compiler
