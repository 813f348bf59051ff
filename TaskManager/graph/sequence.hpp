#pragma once

#include "TaskManager/device/pieces.hpp"
#include "TaskManager/graph/edges.hpp"

#include <ceria/task.hpp>

#include <deque>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

/// A recorded program is a tree: a sequence of items, of which a `Repeat` has a sequence of its
/// own. Nothing in it changes once it is recorded.
namespace ceria::detail {

class Recording;

struct RecordedTask {
  RecordedTask() = default;
  RecordedTask(const RecordedTask&) = delete;
  RecordedTask& operator=(const RecordedTask&) = delete;
  ~RecordedTask() { work.drop_closure(); }

  Work work;
  std::unique_ptr<std::byte[]> room;  // NOLINT(modernize-avoid-c-arrays): what `work` points to
  const Span stand_in = Span::of(this, 1);  ///< for its callable, in a history
};

/// Combines the reductions of the task before it.
struct RecordedTail {
  std::vector<DataAccess> accesses;
};

/// How often a recording runs: `most` times, unless the flag of a `replay_while` ends it sooner.
struct Rounds {
  std::size_t most = 0;
  std::optional<DataAccess> flag{};
};

/// A `replay_while` within a recording, or a replay of too many tasks to be written out.
struct Repeat {
  Recording* body;
  Rounds rounds;
  std::vector<Span> callables;
  std::vector<DataAccess> accesses;
};

/// Does nothing but fail: with the items that it waits for, or with a task outside, which is done
/// before a replay begins.
struct Checkpoint {
  Task task;
};

struct Item {
  /// Null unless it is of that kind.
  template <class Kind>
  [[nodiscard]] const Kind* as() const {
    const auto* copy = std::get_if<Copy>(&what);
    return std::get_if<Kind>(copy != nullptr ? &copy->original->what : &what);
  }
  [[nodiscard]] const Work* work() const {
    return as<RecordedTask>() != nullptr ? &as<RecordedTask>()->work : nullptr;
  }
  [[nodiscard]] bool is_tail() const { return as<RecordedTail>() != nullptr; }

  /// An item of a replay within the recording, written out.
  struct Copy {
    const Item* original;
  };

  std::variant<Checkpoint, RecordedTask, RecordedTail, Repeat, Copy> what;
  DataUse use;
};

struct Sequence {
  /// The data that some items use (`in`) or write (`inout`) in all, in as few accesses as possible.
  [[nodiscard]] std::vector<DataAccess> footprint(Window part, bool only_written,
                                                  const DataAccess* also = nullptr) const;

  std::deque<Item> items;
  std::vector<Edge> explicit_edges;
  Wiring wiring;  ///< of the items
};

}  // namespace ceria::detail
