#pragma once

#include "TaskManager/task/node.hpp"

#include <memory>
#include <span>
#include <vector>

namespace ceria::detail {

/// Consecutive recorded launches that one device issues as one, as a captured graph if it can.
struct Batch : std::enable_shared_from_this<Batch> {
  Accelerator* device = nullptr;
  Window tasks;                ///< their places in the recording
  std::vector<Node*> members;  ///< kernels and fills
  /// For each member, the tail to run after it; or null. A member that reduces and has none works
  /// on the buffers themselves, which a fill has just set to the identity.
  std::vector<const Node*> tails;
  /// One argument for each stretch of memory that the members use, then those that they write.
  std::vector<Argument> arguments;
  std::size_t stretches = 0;
  std::vector<std::span<const std::byte>> params;  ///< the members' values that may change

  /// The index of the argument whose stretch holds `span`.
  [[nodiscard]] std::size_t stretch_of(Span span) const;
};

/// Whether a recorded task may be part of a batch on `device`. A tail may if its task may.
bool can_batch(const Node& task, const Accelerator& device);

/// Null if the members' buffers do not fit the device together, or would lie unaligned.
std::shared_ptr<Batch> make_batch(Accelerator& device, std::span<Node* const> members,
                                  Window tasks);

/// The data that `tasks` read (`in`) or write (`inout`) in all, in as few arguments as possible.
std::vector<Argument> footprint(std::span<Node* const> tasks, bool only_written);

}  // namespace ceria::detail
