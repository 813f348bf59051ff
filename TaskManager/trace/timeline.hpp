#pragma once

#include "TaskManager/trace/format.hpp"

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace ceria::detail::trace {

class DraftFile;

/// A worker, an I/O thread or a device's queue.
struct Row {
  std::uint16_t group = workers_group;
  std::uint16_t index = 0;

  friend auto operator<=>(const Row&, const Row&) = default;
};

/// A stretch of work in one row. The pieces of a task share its number.
struct Slice {
  std::int64_t begin = 0;  ///< as `now()` counts
  std::int64_t end = 0;
  const std::string* name = nullptr;  ///< from `Tracer::keep`; null for a transfer
  std::uint64_t task = 0;
  std::uint64_t amount = 0;  ///< the bytes of a transfer, or the launches of a replayed batch
  Row row{};
  Category category = Category::task;
  bool estimated = false;  ///< a launch that was not timed itself
};

/// How two tasks are ordered. Either may have no slices: a view, say, or a replay.
struct Relation {
  enum class Kind : std::uint8_t {
    precedes,  ///< `second` follows `first`
    opens,     ///< `second` is inside `first`, and so follows what that follows
    awaits,    ///< `second` is inside `first`, and what follows that follows it too
  };

  std::uint64_t first = 0;
  std::uint64_t second = 0;
  Kind kind = Kind::precedes;
};

struct Dependency {
  std::uint64_t from = 0;
  std::uint64_t to = 0;

  friend auto operator<=>(const Dependency&, const Dependency&) = default;
};

/// Plain dependencies, in which a task with others inside it has a number for its start and one
/// for its end. All that lead to a number come before any that leave it.
std::vector<Dependency> flatten_relations(const std::vector<Relation>& relations);

/// All that was recorded.
struct Timeline {
  std::int64_t origin = 0;
  std::uint64_t dropped = 0;  ///< slices, for lack of room
  std::map<std::uint16_t, std::string> groups;
  std::map<Row, std::string> rows;
  std::vector<Slice> slices;  ///< those of one queue in its order
  std::vector<Relation> relations;
};

void write_json(Timeline timeline, DraftFile& file);

}  // namespace ceria::detail::trace
