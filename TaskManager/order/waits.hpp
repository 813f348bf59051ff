#pragma once

#include "TaskManager/node/frame.hpp"

#include <map>
#include <span>
#include <thread>
#include <unordered_set>
#include <vector>

namespace ceria::detail {

/// A view that is not closed yet.
struct OpenView {
  static constinit inline std::atomic<std::size_t> count{0};  ///< in the whole process

  Node* node = nullptr;
  std::atomic<std::thread::id> mover{};      ///< the last thread to open or move it
  std::atomic<const void*> object{nullptr};  ///< where its `View` lies at present
};

/// Which views count as a thread's. A view may have been moved to another thread, or into a task.
enum class Views {
  certain,   ///< those that lie on its stack
  presumed,  ///< also those that it was the last to open or move, wherever they are now
  all,
};

/// A thread that has waited for long enough to be looked at for a deadlock.
struct Sleeper {
  /// Describes the calling thread.
  explicit Sleeper(const Node* awaited);
  [[nodiscard]] bool holds(const OpenView& view, Views which) const;

  const Node* target;
  const Frame* frames = Frame::innermost();
  std::thread::id thread = std::this_thread::get_id();
  Span stack;
};

/// What the threads of the program hold and wait for, and the search for a cycle through that.
///
/// A search needs no lock but that of this. It begins at nodes that cannot be released meanwhile,
/// so none that it reaches can.
struct Waits {
  using Nodes = std::unordered_set<const Node*>;

  /// The tasks that the sleeper's thread is running for `manager`, and the views it has open.
  [[nodiscard]] std::vector<Node*> held_by(const Context& manager, const Sleeper& sleeper,
                                           Views which) const;
  /// The blockers, and the nodes that cannot be done, or as a view open, before one of them is.
  [[nodiscard]] Nodes held_up_by(std::span<Node* const> blockers,
                                 Views which = Views::certain) const;

  std::unordered_set<const OpenView*> views;
  std::multimap<const Node*, const Sleeper*> sleepers;  ///< by their targets
};

}  // namespace ceria::detail
