#pragma once

#include "TaskManager/trace/timeline.hpp"

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace ceria::tool {

using detail::trace::Category;

/// A trace as it was read. Names are printable; times are nanoseconds from the first slice.
struct TraceFile {
  struct Slice {
    std::int64_t begin = 0;
    std::int64_t end = 0;
    Category category = Category::task;
    std::size_t name = 0;  ///< an index of `names`
    std::uint64_t task = 0;
    std::uint64_t bytes = 0;
    std::uint64_t launches = 0;  ///< of a replayed batch
  };
  struct Row {
    std::string name;
    std::vector<Slice> slices;  ///< by their starts, and outer ones first
  };
  struct Processor {
    std::string name;
    bool device = false;
    std::map<std::uint64_t, Row> rows;
  };

  /// Calls `visit(processor, slice)` for each slice.
  template <class Visit>
  void for_each(Visit visit) const {
    for (const auto& [group, processor] : processors) {
      for (const auto& [index, row] : processor.rows) {
        for (const Slice& slice : row.slices) {
          visit(processor, slice);
        }
      }
    }
  }

  std::map<std::uint64_t, Processor> processors;
  std::vector<std::string> names;
  std::vector<detail::trace::Dependency> dependencies;
  std::int64_t length = 0;
  std::uint64_t dropped = 0;
  std::uint64_t estimated = 0;  ///< slices whose times were not measured
};

/// Throws unless the file is a whole trace of a version that is known.
TraceFile read_trace(const std::string& path);

/// An SVG picture of what lies between two times.
std::string draw_timeline(const TraceFile& trace, std::int64_t begin, std::int64_t end);

/// "12.5 ms"
std::string readable_time(double nanoseconds);

}  // namespace ceria::tool
