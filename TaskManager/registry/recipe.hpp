#pragma once

#include "TaskManager/cost/cost_model.hpp"
#include "TaskManager/device/processors.hpp"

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
  bool for_all_devices = false;      ///< also for those that are used only if a task asks for them
  std::vector<std::string> symbols;  ///< as in `BuildRequest`

  Part& operator[](Side side) { return parts.at(static_cast<std::size_t>(side)); }
  const Part& operator[](Side side) const { return parts.at(static_cast<std::size_t>(side)); }
};

std::shared_ptr<HostFunction> make_host_function(HostImplementation implementation);

/// Compiles a recipe, with `defines` added, for all devices at once, unless it needs more.
std::shared_ptr<const Implementations> build_implementations(const Processors& processors,
                                                             CostModel& costs,
                                                             const std::string& name,
                                                             const Recipe& recipe,
                                                             const std::vector<Define>& defines);

}  // namespace ceria::detail
