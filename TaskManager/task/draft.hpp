#pragma once

#include "TaskManager/task/node.hpp"

#include <cstddef>

namespace ceria::detail {

/// How many more nodes a stall allows. Compound growth lets any number through in minutes, while
/// one slow task costs little memory.
constexpr std::size_t overdraft_step(std::size_t pending) { return pending / 8 + 1; }

/// A node from the pool that is being filled in. It goes back unless it is entered.
class Draft {
 public:
  /// Holds the caller back while too many tasks are pending, unless they may wait for it.
  explicit Draft(Core& core);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  Node& operator*() const { return *node_; }
  Node* operator->() const { return node_; }

 private:
  Node* node_;
  friend class Admission;
};

}  // namespace ceria::detail
