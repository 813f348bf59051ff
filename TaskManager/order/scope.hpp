#pragma once

#include "TaskManager/history/history.hpp"

#include <optional>
#include <vector>

namespace ceria::detail {

/// The order among the descendants that take one task's place. The order's lock guards it.
class Scope final : public Family {
 public:
  /// Bytes that a task has declared, and how.
  struct Declared {
    Span span;
    Role role;
  };

  static Scope& of(Node& task);
  /// Some of what `task` has declared within `span`; written bytes, if there are any.
  static std::optional<Declared> find(Node& task, Span span);

  History history;               ///< on the bytes that the task declared
  bool follows_earlier = false;  ///< `history` has the earlier users of what the task reduces into

 private:
  void index(const Node& task);

  /// For a task with many buffers: each list in order, and without overlaps.
  std::vector<Declared> written_;
  std::vector<Declared> read_;
  bool indexed_ = false;
};

/// Sets `Node::open_family` on a task, if there is one, and on its ancestors. Needs the order's
/// lock.
void mark_open_family(Node* task);

}  // namespace ceria::detail
