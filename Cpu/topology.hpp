#pragma once

#include <cstddef>
#include <memory>
#include <vector>

struct hwloc_topology;  // NOLINT(readability-identifier-naming)
struct hwloc_bitmap_s;  // NOLINT(readability-identifier-naming)

namespace ceria::detail {

/// The calling thread's `given_cores`, and the NUMA nodes that they are on.
class Topology {
 public:
  Topology();

  /// By the affinity mask and the quota; at least one.
  [[nodiscard]] std::size_t usable_cores() const { return cores_; }

  /// Keeps the calling thread, number `index` of `count`, on one NUMA node. Its core is left to
  /// the system, which knows of the program's other threads.
  void bind(std::size_t index, std::size_t count) const;

 private:
  std::shared_ptr<hwloc_topology> topology_;
  std::vector<const hwloc_bitmap_s*> node_of_core_;  ///< empty on a machine with one node
  std::size_t cores_ = 1;
};

}  // namespace ceria::detail
