#include "Cpu/topology.hpp"

#include "TaskManager/base/system_limits.hpp"
#include "TaskManager/base/thread.hpp"

#include <hwloc.h>

#include <algorithm>
#include <thread>

namespace ceria::detail {

Topology::Topology() : cores_(std::max(1U, std::thread::hardware_concurrency())) {
  const ThreadDefaults as_a_worker;
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) == 0) {
    topology_.reset(topology, hwloc_topology_destroy);
    const std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)> allowed(
        hwloc_bitmap_alloc(), hwloc_bitmap_free);
    hwloc_topology_set_all_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
    hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM);
    // This part of discovery moves the calling thread from core to core.
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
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
