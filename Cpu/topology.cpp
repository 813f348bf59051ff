#include "Cpu/topology.hpp"

#include "TaskManager/base/thread.hpp"

#include <hwloc.h>

#include <algorithm>
#include <charconv>
#include <fstream>
#include <string>
#include <thread>

namespace ceria::detail {
namespace {

/// The word at `position` of a file as a number; 0 for "max", -1 or a missing file.
std::size_t number_in(const std::filesystem::path& file, int position) {
  std::ifstream input(file);
  std::string word;
  for (int skipped = 0; skipped <= position; ++skipped) {
    word.clear();
    input >> word;
  }
  std::size_t number = 0;
  std::from_chars(word.data(), word.data() + word.size(), number);
  return number;
}

}  // namespace

std::optional<std::size_t> cgroup_quota(const std::filesystem::path& root) {
  std::optional<std::size_t> least;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    // "0::/path" in version 2, "4:cpu,cpuacct:/path" in version 1.
    const std::size_t first = line.find(':');
    const std::size_t second = line.find(':', first + 1);
    if (second == std::string::npos) {
      continue;
    }
    const std::string controllers = line.substr(first + 1, second - first - 1);
    const bool unified = controllers.empty();
    if (!unified && ("," + controllers + ",").find(",cpu,") == std::string::npos) {
      continue;
    }
    // Any ancestor may set a limit, and a container sees its own group as the top folder.
    const std::filesystem::path top = root / "sys/fs/cgroup" / (unified ? "" : "cpu");
    for (auto group = std::filesystem::path(line.substr(second + 1)).relative_path();;
         group = group.parent_path()) {
      const std::string folder = top.string() + "/" + group.string() + "/";
      const std::size_t quota = number_in(folder + (unified ? "cpu.max" : "cpu.cfs_quota_us"), 0);
      const std::size_t period =
          unified ? number_in(folder + "cpu.max", 1) : number_in(folder + "cpu.cfs_period_us", 0);
      if (quota != 0 && period != 0) {
        least = std::min(least.value_or(SIZE_MAX), (quota + period - 1) / period);
      }
      if (group.empty()) {
        break;
      }
    }
  }
  return least;
}

Topology::Topology() : cores_(std::max(1U, std::thread::hardware_concurrency())) {
  const ThreadDefaults as_a_worker;
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) == 0) {
    topology_.reset(topology, hwloc_topology_destroy);
    const std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)> allowed(
        hwloc_bitmap_alloc(), hwloc_bitmap_free);
    hwloc_topology_set_all_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
    // Without the second flag, discovery moves the calling thread from core to core.
    hwloc_topology_set_flags(
        topology, HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM | HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
    if (hwloc_topology_load(topology) == 0 &&
        hwloc_get_cpubind(topology, allowed.get(), HWLOC_CPUBIND_THREAD) == 0 &&
        hwloc_topology_restrict(topology, allowed.get(), HWLOC_RESTRICT_FLAG_REMOVE_CPULESS) == 0) {
      cores_ =
          static_cast<std::size_t>(std::max(1, hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PU)));
      const int nodes = hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_NUMANODE);
      for (int index = 0; index < nodes && nodes > 1; ++index) {
        const hwloc_const_cpuset_t cores =
            hwloc_get_obj_by_type(topology, HWLOC_OBJ_NUMANODE, static_cast<unsigned>(index))
                ->cpuset;
        node_of_core_.insert(node_of_core_.end(),
                             static_cast<std::size_t>(hwloc_bitmap_weight(cores)), cores);
      }
    }
  }
  cores_ = std::min(cores_, cgroup_quota().value_or(cores_));
}

void Topology::bind(std::size_t index, std::size_t count) const {
  // A few workers are left free: several programs would otherwise all crowd onto the first node.
  if (!node_of_core_.empty() && 2 * count >= node_of_core_.size()) {
    hwloc_set_cpubind(topology_.get(), node_of_core_[index * node_of_core_.size() / count],
                      HWLOC_CPUBIND_THREAD);
  }
}

}  // namespace ceria::detail
