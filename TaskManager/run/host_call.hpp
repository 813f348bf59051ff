#pragma once

#include "TaskManager/device/pieces.hpp"
#include "TaskManager/node/frame.hpp"
#include "TaskManager/run/partials.hpp"

namespace ceria::detail {

/// One task's calls on the host.
struct HostCall {
  const Work& work;
  ParamValues params;
  Partials* partials;  ///< null unless it reduces
  Node& whole;
  Node& piece;  ///< fails if a call does; it may be the whole task
  Checks checks;
  std::atomic<std::uint32_t>& fault_flag;

  /// Calls the CPU implementation for `block` of the piece `window`.
  void operator()(Window window, const Block& block) const noexcept;

 private:
  void call_tiles(const TaskFrame& frame, Window window, const Block& block,
                  const Range& tile) const;
  void call_with_slots(const TaskFrame& frame, Window window, const Block& block) const;
  void invoke(const TaskFrame& frame, Window window, Call call) const;
};

/// What the blocks of a piece's calls are parts of: its range, or for a file's kernel its groups.
Range range_of_calls(const Work& work, Window window, std::size_t workers);

}  // namespace ceria::detail
