#include "TaskManager/base/system_limits.hpp"

#include "TaskManager/base/text.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <fstream>
#include <string_view>
#include <vector>

namespace ceria::detail {
namespace {

constexpr std::size_t bytes_per_kib = 1024;

/// On the first line that starts with `label`, the word at `position` after that. Unset if it is no
/// count, as "max" and -1 are not.
std::optional<std::size_t> count_in(const std::string& file, std::string_view label = "",
                                    int position = 0) {
  std::ifstream lines(file);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with(label)) {
      continue;
    }
    std::size_t start = line.find_first_not_of(" \t", label.size());
    for (int skipped = 0; skipped < position; ++skipped) {
      start = line.find_first_not_of(' ', line.find(' ', start));
    }
    const char* word = line.data() + std::min(start, line.size());
    std::size_t count = 0;
    const bool valid = std::from_chars(word, line.data() + line.size(), count).ec == std::errc{};
    return valid ? std::optional(count) : std::nullopt;
  }
  return std::nullopt;
}

struct ControlGroup {
  std::string folder;  ///< ends with a slash
  bool unified;        ///< of version 2
};

/// The process's groups for a controller, and all above them: any may set a limit, and a container
/// sees its own group as the top folder.
std::vector<ControlGroup> control_groups(const std::string& root, const std::string& controller) {
  std::vector<ControlGroup> groups;
  std::ifstream lines(root + "/proc/self/cgroup");
  for (std::string line; std::getline(lines, line);) {
    // "0::/path" in version 2, "4:cpu,cpuacct:/path" in version 1.
    const std::size_t first = line.find(':');
    const std::size_t second = line.find(":/", first + 1);
    if (second == std::string::npos) {
      continue;
    }
    const std::string listed = text(",", line.substr(first + 1, second - first - 1), ",");
    const bool unified = listed == ",,";
    if (!unified && listed.find("," + controller + ",") == std::string::npos) {
      continue;
    }
    const std::string top = root + "/sys/fs/cgroup" + (unified ? "" : "/" + controller);
    const std::string path = line.substr(second + 1) + (line.ends_with('/') ? "" : "/");
    for (std::size_t end = 0; end != std::string::npos; end = path.find('/', end + 1)) {
      groups.push_back({top + path.substr(0, end + 1), unified});
    }
  }
  return groups;
}

std::size_t left_of(std::size_t limit, std::size_t used) { return limit - std::min(limit, used); }

std::size_t left_in_group(const ControlGroup& group) {
  const auto& [folder, unified] = group;
  const auto limit = count_in(folder + (unified ? "memory.max" : "memory.limit_in_bytes"));
  if (!limit) {
    return SIZE_MAX;
  }
  std::size_t used =
      count_in(folder + (unified ? "memory.current" : "memory.usage_in_bytes")).value_or(0);
  // The pages of files give way.
  for (const std::string label : {"active_file ", "inactive_file "}) {
    const auto cached = count_in(folder + "memory.stat", unified ? label : "total_" + label);
    used = left_of(used, cached.value_or(0));
  }
  return left_of(*limit, used);
}

/// `label` names the line of the process's status that counts against the limit.
std::size_t left_under_limit(const std::string& root, decltype(RLIMIT_AS) resource,
                             const char* label) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) {
    return SIZE_MAX;
  }
  return left_of(limit.rlim_cur,
                 bytes_per_kib * count_in(root + "/proc/self/status", label).value_or(0));
}

}  // namespace

std::optional<std::size_t> cgroup_quota(const std::string& root) {
  std::optional<std::size_t> least;
  for (const auto& [folder, unified] : control_groups(root, "cpu")) {
    const auto quota = count_in(folder + (unified ? "cpu.max" : "cpu.cfs_quota_us"));
    const auto period =
        unified ? count_in(folder + "cpu.max", "", 1) : count_in(folder + "cpu.cfs_period_us");
    if (quota > 0 && period > 0) {
      least = std::min(least.value_or(SIZE_MAX), (*quota + *period - 1) / *period);
    }
  }
  return least;
}

AvailableMemory memory_left(const std::string& root) {
  const auto machine = count_in(root + "/proc/meminfo", "MemAvailable:");
  std::size_t in_groups = SIZE_MAX;
  for (const ControlGroup& group : control_groups(root, "memory")) {
    in_groups = std::min(in_groups, left_in_group(group));
  }
  const std::array<AvailableMemory, 4> bounds{
      {{machine ? bytes_per_kib * *machine : SIZE_MAX, "on this machine"},
       {in_groups, "in this control group"},
       {left_under_limit(root, RLIMIT_AS, "VmSize:"), "under ulimit -v"},
       {left_under_limit(root, RLIMIT_DATA, "VmData:"), "under ulimit -d"}}};
  return std::ranges::min(bounds, {}, &AvailableMemory::bytes);
}

}  // namespace ceria::detail
