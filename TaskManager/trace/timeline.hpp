#pragma once

#include "TaskManager/base/draft_file.hpp"

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

/// What the writer of a trace and its readers agree on. docs/tracing.md describes the file.
namespace ceria::detail::trace {

inline constexpr std::string_view format_name = "ceria-trace";
inline constexpr int format_version = 1;

/// Viewers group rows by "process". Devices follow these two.
inline constexpr std::uint16_t workers_group = 1;
inline constexpr std::uint16_t io_group = 2;
inline constexpr std::uint16_t first_device_group = 3;

enum class Category : std::uint8_t { task, upload, download, copy };

inline const char* name_of(Category category) {
  return category == Category::task       ? "task"
         : category == Category::upload   ? "upload"
         : category == Category::download ? "download"
                                          : "copy";
}

/// `units` / 10^`decimals` with that many decimals, whatever the locale. `units` is not negative.
std::string decimal(std::int64_t units, std::size_t decimals);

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

/// A draft for a trace that is to go to `wanted`, or to a name made from it: each MPI rank has its
/// own, and so has a manager whose name another has taken.
std::unique_ptr<DraftFile> claim_trace_file(const std::filesystem::path& wanted);

void write_json(Timeline timeline, DraftFile& file);

}  // namespace ceria::detail::trace
