#pragma once

#include "TaskManager/region/data_access.hpp"

#include <cstdint>
#include <span>
#include <vector>

namespace ceria::detail {

/// One step of a repeated sequence must follow another.
struct Edge {
  std::uint32_t from = 0;
  std::uint32_t to = 0;
  bool back = false;    ///< `from` belongs to the round before
  bool strict = false;  ///< a `wait_for`: `from` must be done, and not have failed

  friend auto operator<=>(const Edge&, const Edge&) = default;
};

/// What one step does with data.
struct DataUse {
  std::span<DataAccess> accesses;
  bool anywhere = false;  ///< it may run on a device
  bool shared = false;    ///< the accesses are another graph's, and stay as they are
  /// Stand for callables that other steps call too, and that must not run twice at once.
  std::span<const Span> callables{};
};

/// The edges that some steps' data calls for, within a round and from one round to the next.
struct Wiring {
  std::vector<Edge> edges;
  /// Where many steps would each follow many, a join stands between. Joins are numbered after
  /// the steps.
  std::size_t joins = 0;
  std::vector<std::uint16_t> lanes;  ///< for each step
};

/// With `note_reuse`, also sets each access's reuse within one round.
Wiring find_edges(std::span<const DataUse> steps, bool note_reuse);

}  // namespace ceria::detail
