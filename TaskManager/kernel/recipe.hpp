#pragma once

#include "TaskManager/kernel/implementations.hpp"

#include <array>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace ceria::detail {

/// A kernel in a file, or in `text`.
struct SourceEntry {
  std::filesystem::path file;
  std::optional<std::string> text;
  std::string entry;
  KernelOptions options;
  std::shared_ptr<const Source> source{};

  /// Sets `source` from the file as it is now.
  void load();
};

/// What a kernel is made from: at most one implementation for each `Side`.
struct Recipe {
  struct Part {
    std::optional<SourceEntry> source;
    std::shared_ptr<HostFunction> host;
  };

  std::array<Part, 3> parts;

  Part& operator[](Side side) { return parts.at(static_cast<std::size_t>(side)); }
  const Part& operator[](Side side) const { return parts.at(static_cast<std::size_t>(side)); }
};

inline Side side_of(Api api) { return api == Api::cuda ? Side::cuda : Side::opencl; }

std::shared_ptr<HostFunction> make_host_function(HostImplementation implementation);

/// Compiles a recipe, with `defines` added, for all devices at once, unless it needs more.
std::unique_ptr<Implementations> build_implementations(Core& core, const std::string& name,
                                                       const Recipe& recipe,
                                                       const std::vector<Define>& defines);

/// Calls `step(0)` to `step(count - 1)` on a few threads, and rethrows the first exception.
void in_parallel(std::size_t count, const std::function<void(std::size_t)>& step);

}  // namespace ceria::detail
