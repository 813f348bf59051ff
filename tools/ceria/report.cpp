#include "TaskManager/base/draft_file.hpp"
#include "TaskManager/base/text.hpp"
#include "TaskManager/base/utf8.hpp"
#include "tools/ceria/commands.hpp"
#include "tools/ceria/trace_file.hpp"

#include <algorithm>
#include <cmath>
#include <iostream>
#include <set>
#include <unordered_map>

namespace ceria::tool {
namespace {

using detail::text;
using detail::trace::decimal;
using Processor = TraceFile::Processor;
using Stretches = std::vector<std::pair<std::int64_t, std::int64_t>>;
using Table = std::vector<std::vector<std::string>>;

constexpr std::size_t most_listed = 10;

/// The time during which at least one of the stretches lasts.
double covered(Stretches stretches) {
  std::sort(stretches.begin(), stretches.end());
  std::int64_t total = 0;
  std::int64_t reached = 0;
  for (const auto& [begin, end] : stretches) {
    total += std::max<std::int64_t>(end - std::max(begin, reached), 0);
    reached = std::max(reached, end);
  }
  return static_cast<double>(total);
}

Stretches joined(Stretches first, const Stretches& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Stretches stretches_of(const TraceFile::Row& row, Category category) {
  Stretches stretches;
  for (const TraceFile::Slice& slice : row.slices) {
    if (slice.category == category) {
      stretches.emplace_back(slice.begin, slice.end);
    }
  }
  return stretches;
}

Stretches stretches_of(const Processor& processor, Category category) {
  Stretches stretches;
  for (const auto& [index, row] : processor.rows) {
    stretches = joined(std::move(stretches), stretches_of(row, category));
  }
  return stretches;
}

std::string percent(double part, double whole) {
  return decimal(whole > 0 ? std::llround(1000 * part / whole) : 0, 1) + "%";
}

/// The first row has the headings. The last column is text of any width, and the others numbers.
void print_table(const std::string& title, const Table& table) {
  if (table.size() < 2) {
    return;
  }
  std::vector<std::size_t> widths(table[0].size() - 1);
  for (const auto& row : table) {
    for (std::size_t column = 0; column < widths.size(); ++column) {
      widths[column] = std::max(widths[column], row[column].size());
    }
  }
  std::cout << '\n' << title << '\n';
  for (const auto& row : table) {
    for (std::size_t column = 0; column < widths.size(); ++column) {
      std::cout << std::string(2 + widths[column] - row[column].size(), ' ') << row[column];
    }
    std::cout << "  " << row.back() << '\n';
  }
}

void print_use(const TraceFile& trace) {
  const auto length = static_cast<double>(trace.length);
  Table table{{"busy", "use", "processor"}};
  for (const auto& [group, processor] : trace.processors) {
    if (processor.device) {
      const double busy = covered(stretches_of(processor, Category::task));
      table.push_back({readable_time(busy), percent(busy, length), processor.name});
      continue;
    }
    Table threads;
    double total = 0;
    for (const auto& [index, row] : processor.rows) {
      const double busy = covered(stretches_of(row, Category::task));
      threads.push_back({readable_time(busy), percent(busy, length), "  " + row.name});
      total += busy;
    }
    table.push_back({readable_time(total),
                     percent(total, length * static_cast<double>(threads.size())), processor.name});
    table.insert(table.end(), threads.begin(), threads.end());
  }
  print_table("Use", table);
}

void print_overlap(const TraceFile& trace) {
  Table table{{"time", "share", "of"}};
  const auto add = [&](const Stretches& own, const Stretches& other, const std::string& what) {
    if (!own.empty()) {
      const double whole = covered(own);
      const double both = whole + covered(other) - covered(joined(own, other));
      table.push_back({readable_time(both), percent(both, whole), what});
    }
  };
  const auto cpu = trace.processors.find(detail::trace::workers_group);
  const Stretches on_cpu =
      cpu != trace.processors.end() ? stretches_of(cpu->second, Category::task) : Stretches{};
  for (const auto& [group, processor] : trace.processors) {
    if (processor.device) {
      const Stretches kernels = stretches_of(processor, Category::task);
      const Stretches up = stretches_of(processor, Category::upload);
      const Stretches down = stretches_of(processor, Category::download);
      add(joined(up, down), kernels, "transfers beside kernels on " + processor.name);
      add(down, up, "downloads beside uploads on " + processor.name);
      add(kernels, on_cpu, "kernels beside CPU tasks on " + processor.name);
    }
  }
  print_table("Overlap", table);
}

void print_bytes(const TraceFile& trace) {
  Table table{{"bytes", "transfers", "time", "rate", "direction"}};
  for (const auto& [group, processor] : trace.processors) {
    for (const auto& [category, direction] :
         {std::pair(Category::upload, "to "), std::pair(Category::download, "from "),
          std::pair(Category::copy, "within ")}) {
      std::uint64_t bytes = 0;
      for (const auto& [index, row] : processor.rows) {
        for (const TraceFile::Slice& slice : row.slices) {
          bytes += slice.category == category ? slice.bytes : 0;
        }
      }
      if (const Stretches transfers = stretches_of(processor, category); !transfers.empty()) {
        const double time = covered(transfers);
        const double rate = std::min(static_cast<double>(bytes) / std::max(time, 1.0), 1e12);
        table.push_back({readable_bytes(bytes), text(transfers.size()), readable_time(time),
                         decimal(std::llround(100 * rate), 2) + " GB/s",
                         direction + processor.name});
      }
    }
  }
  print_table("Bytes moved", table);
}

/// The time and the runs of all that has one name.
struct Total {
  double time = 0;
  std::uint64_t runs = 0;
};

void print_totals(const std::string& title, const std::map<std::string, Total>& totals) {
  std::vector<std::pair<std::string, Total>> ranked(totals.begin(), totals.end());
  std::stable_sort(ranked.begin(), ranked.end(),
                   [](const auto& a, const auto& b) { return a.second.time > b.second.time; });
  for (std::size_t index = most_listed + 1; index < ranked.size(); ++index) {
    auto& [name, rest] = ranked[most_listed];
    name = text("(", index + 1 - most_listed, " others)");
    rest = {rest.time + ranked[index].second.time, rest.runs + ranked[index].second.runs};
  }
  ranked.resize(std::min(ranked.size(), most_listed + 1));
  Table table{{"time", "runs", "each", "name"}};
  for (const auto& [name, total] : ranked) {
    const auto runs = static_cast<double>(std::max<std::uint64_t>(total.runs, 1));
    table.push_back(
        {readable_time(total.time), text(total.runs), readable_time(total.time / runs), name});
  }
  print_table(title, table);
}

void print_kernels(const TraceFile& trace) {
  std::map<std::string, Total> totals;
  std::set<std::pair<const Processor*, std::uint64_t>> counted;  // pieces make one run
  trace.for_each([&](const Processor& processor, const TraceFile::Slice& slice) {
    if (slice.category == Category::task) {
      Total& total = totals[trace.names[slice.name] + " on " + processor.name];
      total.time += static_cast<double>(slice.end - slice.begin);
      total.runs +=
          slice.launches != 0 ? slice.launches : counted.emplace(&processor, slice.task).second;
    }
  });
  print_totals("Costliest kernels and tasks", totals);
}

/// A task, and the longest chain that leads to it.
struct Link {
  std::vector<const TraceFile::Slice*> slices;
  double own = 0;
  double before = 0;
  Link* previous = nullptr;
  bool followed = false;

  [[nodiscard]] double total() const { return before + own; }
};

/// A task lasts while any of its slices does, so its pieces count once where they run together.
double duration_of(const std::vector<const TraceFile::Slice*>& slices) {
  Stretches stretches;
  for (const TraceFile::Slice* slice : slices) {
    stretches.emplace_back(slice->begin, slice->end);
  }
  return covered(std::move(stretches));
}

void print_critical_path(const TraceFile& trace) {
  std::unordered_map<std::uint64_t, Link> tasks;
  trace.for_each([&](const Processor&, const TraceFile::Slice& slice) {
    if (slice.category == Category::task) {
      tasks[slice.task].slices.push_back(&slice);
    }
  });
  for (auto& [number, task] : tasks) {
    task.own = duration_of(task.slices);
  }
  for (const auto& dependency : trace.dependencies) {
    Link& from = tasks[dependency.from];
    Link& to = tasks[dependency.to];
    from.followed = true;
    if (to.followed) {
      throw std::runtime_error("the trace is damaged: its dependencies are out of order");
    }
    if (from.total() > to.before) {
      to.before = from.total();
      to.previous = &from;
    }
  }
  const Link* last = nullptr;
  for (const auto& [number, task] : tasks) {
    last = last == nullptr || task.total() > last->total() ? &task : last;
  }
  std::map<std::string, Total> totals;
  for (const Link* task = last; task != nullptr; task = task->previous) {
    // The launches of a batch share a number, and each has its name.
    std::map<std::size_t, std::vector<const TraceFile::Slice*>> by_name;
    for (const TraceFile::Slice* slice : task->slices) {
      by_name[slice->name].push_back(slice);
    }
    for (const auto& [name, slices] : by_name) {
      std::uint64_t launches = 0;
      for (const TraceFile::Slice* slice : slices) {
        launches += slice->launches;
      }
      Total& total = totals[trace.names[name]];
      total.time += duration_of(slices);
      total.runs += std::max<std::uint64_t>(launches, 1);
    }
  }
  if (last != nullptr) {
    print_totals(text("Critical path: ", readable_time(last->total()), ", ",
                      percent(last->total(), static_cast<double>(trace.length)), " of the run"),
                 totals);
  }
}

std::pair<std::int64_t, std::int64_t> stretch_to_draw(const TraceFile& trace,
                                                      const PictureOptions& options) {
  const auto length = static_cast<double>(trace.length);
  const double begin = options.from * 1e6;
  const double end = options.to ? std::min(*options.to * 1e6, length) : length;
  if (const bool within = begin >= 0 && begin < end; !within && (options.from != 0 || options.to)) {
    throw std::runtime_error("--from and --to must give a stretch of the run, which takes " +
                             readable_time(length));
  }
  return {std::llround(begin), std::llround(end)};
}

}  // namespace

std::string readable_time(double nanoseconds) {
  double value = nanoseconds;
  const char* unit = " ns";
  for (const char* larger : {" us", " ms", " s"}) {
    if (value >= 999.5) {
      value /= 1000;
      unit = larger;
    }
  }
  const std::size_t decimals = nanoseconds < 999.5 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
  return decimal(std::llround(value * std::pow(10, decimals)), decimals) + unit;
}

int report_trace(const std::string& file, const PictureOptions& options) {
  std::unique_ptr<detail::DraftFile> picture;
  if (const auto& svg = options.svg) {
    const std::string name = detail::printable(*svg);
    if (std::error_code error; std::filesystem::equivalent(file, *svg, error)) {
      throw std::runtime_error(name + ": the picture would replace the trace; give another name");
    }
    picture = detail::DraftFile::open(*svg, "the picture");
    if (!picture) {
      throw std::runtime_error(name + ": another program is writing this file");
    }
  }
  const TraceFile trace = read_trace(file);
  const auto [begin, end] = stretch_to_draw(trace, options);
  std::cout << "The run takes " << readable_time(static_cast<double>(trace.length))
            << ", from the first task or transfer to the last.\n";
  if (trace.estimated != 0) {
    std::cout << trace.estimated
              << " short launches were not timed; they are placed between those that were.\n";
  }
  if (trace.dropped != 0) {
    std::cout << "The trace was full by then: at least " << trace.dropped
              << " later ones are left out of all that follows.\n";
  }
  print_use(trace);
  print_overlap(trace);
  print_bytes(trace);
  print_kernels(trace);
  print_critical_path(trace);
  if (picture) {
    picture->append(draw_timeline(trace, begin, end));
    picture->commit();
  }
  return 0;
}

}  // namespace ceria::tool
