#pragma once

#include "TaskManager/device/work.hpp"

#include <algorithm>
#include <memory>
#include <vector>

namespace ceria::detail {

/// Consecutive recorded launches that one device issues as one, as a graph if it can.
struct Batch : std::enable_shared_from_this<Batch> {
  struct Member {
    const Work* work;  ///< a kernel, a fill or a copy
    /// The buffers for the copies of its reductions, which are combined after it. A member that
    /// reduces and has none works on the buffers themselves: a fill has just set them to the
    /// identity.
    DataAccesses copies;
  };

  /// The index of the access whose stretch holds `span`.
  [[nodiscard]] std::size_t stretch_of(Span span) const {
    const DataAccesses all = DataAccesses(accesses).first(stretches);
    const auto before = [&](const DataAccess& stretch) {
      return span_of(stretch).end <= span.begin;
    };
    return static_cast<std::size_t>(std::ranges::partition_point(all, before) - all.begin());
  }

  [[nodiscard]] bool is_loop() const { return !flag.empty(); }

  std::vector<Member> members;
  /// One for each stretch of memory that the members use, and then those that they write.
  std::vector<DataAccess> accesses;
  std::size_t stretches = 0;
  Span flag;  ///< of a `replay_while`, which the device tests before each round
  /// Its launches do nothing after the end of a loop, or in a driver's code after a fault.
  bool gated = false;
  bool combines = false;                 ///< a member has copies
  bool has_built_ins = false;            ///< a member is a fill or a copy
  bool may_check = false;                ///< a member may need checks
  bool runs_alone = false;               ///< a member's kernel does
  std::vector<const ParamCell*> params;  ///< the members' values that may change
};

}  // namespace ceria::detail
