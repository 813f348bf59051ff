#include "examples/common/memory.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>
#include <iomanip>
#include <limits>
#include <optional>
#include <sstream>
#include <stdexcept>

namespace examples {
namespace {

namespace fs = std::filesystem;

constexpr double unlimited = std::numeric_limits<double>::infinity();
constexpr double kib = 1024;

/// The number after `label` on the first line that starts with it.
std::optional<double> number_in(const fs::path& file, const std::string& label = "") {
  std::ifstream lines(file);
  for (std::string line; std::getline(lines, line);) {
    double number = 0;
    if (line.starts_with(label) && std::istringstream(line.substr(label.size())) >> number) {
      return number;
    }
  }
  return std::nullopt;
}

/// Where one version of control groups keeps its numbers.
struct GroupFiles {
  const char* controller;  ///< as between the colons of /proc/self/cgroup
  const char* mount;
  const char* limit;
  const char* usage;
  std::array<const char*, 2> cached;  ///< in memory.stat: the file pages, which give way
};

constexpr std::array<GroupFiles, 2> group_versions{
    {{"::", "sys/fs/cgroup", "memory.max", "memory.current", {"active_file ", "inactive_file "}},
     {":memory:",
      "sys/fs/cgroup/memory",
      "memory.limit_in_bytes",
      "memory.usage_in_bytes",
      {"total_active_file ", "total_inactive_file "}}}};

/// What a group and all the groups above it leave. A container may see only the topmost folder.
double left_in_group(const fs::path& mount, fs::path group, const GroupFiles& files) {
  for (double least = unlimited;; group = group.parent_path()) {
    const fs::path folder = mount / group;
    double left = number_in(folder / files.limit).value_or(unlimited) -
                  number_in(folder / files.usage).value_or(0);
    for (const char* label : files.cached) {
      left += number_in(folder / "memory.stat", label).value_or(0);
    }
    least = std::min(least, left);
    if (group.empty()) {
      return least;
    }
  }
}

double left_in_groups(const fs::path& root) {
  double least = unlimited;
  std::ifstream lines(root / "proc/self/cgroup");
  for (std::string line; std::getline(lines, line);) {
    for (const GroupFiles& files : group_versions) {
      if (line.find(files.controller + std::string("/")) != std::string::npos) {
        const fs::path group = fs::path(line.substr(line.find('/'))).relative_path();
        least = std::min(least, left_in_group(root / files.mount, group, files));
      }
    }
  }
  return least;
}

/// `label` names the line of the process's status that counts against the limit.
double left_under_limit(const fs::path& root, decltype(RLIMIT_AS) resource, const char* label) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) {
    return unlimited;
  }
  return static_cast<double>(limit.rlim_cur) -
         kib * number_in(root / "proc/self/status", label).value_or(0);
}

std::string amount_text(double bytes) {
  if (std::isinf(bytes)) {
    return "an endless amount";
  }
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  std::size_t unit = 0;
  for (bytes /= kib; bytes >= kib && unit + 1 < units.size(); bytes /= kib) {
    ++unit;
  }
  std::ostringstream text;
  text << std::fixed << std::setprecision(2) << bytes << ' ' << units[unit];
  return text.str();
}

}  // namespace

AvailableMemory available_memory(const fs::path& root) {
  const double machine =
      kib * number_in(root / "proc/meminfo", "MemAvailable:").value_or(unlimited);
  const std::array<AvailableMemory, 4> bounds{
      {{machine, "on this machine"},
       {left_in_groups(root), "in this control group"},
       {left_under_limit(root, RLIMIT_AS, "VmSize:"), "under ulimit -v"},
       {left_under_limit(root, RLIMIT_DATA, "VmData:"), "under ulimit -d"}}};
  const AvailableMemory least = std::ranges::min(bounds, {}, &AvailableMemory::bytes);
  return {std::max(least.bytes, 0.0), least.bound};
}

void require_memory(const std::string& what, std::size_t count, double bytes_each) {
  const double needed = static_cast<double>(count) * bytes_each;
  if (const AvailableMemory available = available_memory(); needed >= available.bytes) {
    throw std::runtime_error(what + " needs " + amount_text(needed) + " of memory, but " +
                             amount_text(available.bytes) + " is available " + available.bound +
                             "; give a smaller problem or more memory");
  }
}

}  // namespace examples
