#include "TaskManager/base/text.hpp"
#include "TaskManager/base/utf8.hpp"
#include "TaskManager/trace/timeline.hpp"

#include <algorithm>
#include <unordered_map>

namespace ceria::detail::trace {
namespace {

std::string json_string(std::string_view bytes) { return in_quotes(bytes, R"("\)"); }

/// Viewers take a thread's number to be unique across processes.
std::string place_of(Row row) {
  return text(R"("pid":)", row.group, R"(,"tid":)", row.group * 100'000LL + row.index);
}

/// Viewers hold times as floating-point microseconds, and may be a nanosecond off. This many keep
/// a slice from the next, and the end of an arrow from the edges of its slice.
constexpr std::int64_t margin = 3;

/// Counts from the origin. A queue runs one thing at a time, but the estimate of its clock moves
/// a little, and viewers drop a slice that overlaps another, or take it to be nested.
void align_times(Timeline& timeline) {
  std::map<Row, std::int64_t> free_from;
  for (Slice& slice : timeline.slices) {
    std::int64_t& earliest = free_from[slice.row];
    slice.begin = std::max(slice.begin - timeline.origin, earliest);
    slice.end = std::max(slice.end - timeline.origin, slice.begin + 3 * margin);
    earliest = slice.row.group >= first_device_group ? slice.end + margin : 0;
  }
}

void write_names(const Timeline& timeline, DraftFile& file) {
  const auto write = [&](const char* kind, Row row, const std::string& arguments) {
    file.append(text(",\n", R"({"ph":"M","name":")", kind, "\",", place_of(row), R"(,"args":{)",
                     arguments, "}}"));
  };
  for (const auto& [group, name] : timeline.groups) {
    write("process_name", {group, 0}, R"("name":)" + json_string(name));
    write("process_sort_index", {group, 0}, text(R"("sort_index":)", group));
  }
  for (const auto& [row, name] : timeline.rows) {
    write("thread_name", row, R"("name":)" + json_string(name));
    write("thread_sort_index", row, text(R"("sort_index":)", row.index));
  }
}

void write_slice(const Slice& slice, DraftFile& file) {
  const char* category = name_of(slice.category);
  const std::string arguments =
      slice.category != Category::task ? text(R"("bytes":)", slice.amount)
      : slice.amount != 0
          ? text(R"("task":)", slice.task, R"(,"launches":)", slice.amount)
          : text(R"("task":)", slice.task, slice.estimated ? R"(,"estimated":1)" : "");
  file.append(text(",\n", R"({"ph":"X","cat":")", category, R"(","name":)",
                   json_string(slice.name != nullptr ? std::string_view(*slice.name) : category),
                   ",", place_of(slice.row), R"(,"ts":)", decimal(slice.begin, 3), R"(,"dur":)",
                   decimal(slice.end - slice.begin, 3), R"(,"args":{)", arguments, "}}"));
}

/// Each end of an arrow belongs to the slice around its time. Viewers refuse one that points back
/// in time, so there is none if `to` has ended before `from` begins.
bool write_arrow(const Slice& from, const Slice& to, std::size_t id, DraftFile& file) {
  const auto write = [&](const char* phase, Row row, std::int64_t time) {
    file.append(text(",\n", R"({"ph":)", phase, R"(,"cat":"order","name":"after","id":)", id, ",",
                     place_of(row), R"(,"ts":)", decimal(time, 3), "}"));
  };
  const std::int64_t tail = std::clamp(to.begin, from.begin + margin, from.end - margin);
  const std::int64_t head = std::max(to.begin, tail) + margin;
  if (head > to.end - margin) {
    return false;
  }
  write(R"("s")", from.row, tail);
  write(R"("f","bp":"e")", to.row, head);
  return true;
}

/// From the last slice of a task to the first of one that follows it, or to its last where the
/// pieces of the two interleave. A task without slices passes on the arrow of the predecessor that
/// ended last.
void write_arrows(const std::vector<Slice>& slices, const std::vector<Dependency>& dependencies,
                  DraftFile& file) {
  struct Ends {
    const Slice* first = nullptr;
    const Slice* last = nullptr;

    void extend(const Slice& slice) {
      last = last == nullptr || slice.end > last->end ? &slice : last;
    }
  };
  std::unordered_map<std::uint64_t, Ends> tasks;
  for (const Slice& slice : slices) {
    if (slice.category == Category::task) {
      Ends& ends = tasks[slice.task];
      ends.first = ends.first == nullptr || slice.begin < ends.first->begin ? &slice : ends.first;
      ends.extend(slice);
    }
  }
  std::size_t count = 0;
  for (const Dependency& dependency : dependencies) {
    const auto from = tasks.find(dependency.from);
    if (from == tasks.end()) {
      continue;
    }
    const Slice& source = *from->second.last;
    if (Ends& to = tasks[dependency.to]; to.first == nullptr) {
      to.extend(source);
    } else if (!write_arrow(source, *to.first, ++count, file)) {
      write_arrow(source, *to.last, count, file);
    }
  }
}

}  // namespace

std::string decimal(std::int64_t units, std::size_t decimals) {
  std::string result = std::to_string(units);
  if (result.size() <= decimals) {
    result.insert(0, decimals + 1 - result.size(), '0');
  }
  if (decimals != 0) {
    result.insert(result.size() - decimals, 1, '.');
  }
  return result;
}

void write_json(Timeline timeline, DraftFile& file) {
  // The events come first and hold the header, as a viewer may stop at a key it does not know.
  file.append(text("{\"traceEvents\":[\n", R"({"ph":"M","name":"ceria",)", place_of({}),
                   R"(,"args":{"format":")", format_name, R"(","version":)", format_version,
                   R"(,"dropped":)", timeline.dropped, "}}"));
  write_names(timeline, file);
  align_times(timeline);
  for (const Slice& slice : timeline.slices) {
    write_slice(slice, file);
  }
  const std::vector<Dependency> dependencies = flatten_relations(timeline.relations);
  write_arrows(timeline.slices, dependencies, file);
  file.append("\n],\n\"displayTimeUnit\":\"ns\",\n\"dependencies\":[");
  const char* separator = "\n";
  for (const Dependency& dependency : dependencies) {
    file.append(text(separator, "[", dependency.from, ",", dependency.to, "]"));
    separator = ",\n";
  }
  file.append("\n]}\n");
}

}  // namespace ceria::detail::trace
