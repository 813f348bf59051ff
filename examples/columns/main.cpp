// Queries bit-packed columns: approximately on the devices, and then exactly on the CPU.

#include "examples/columns/column_files.hpp"
#include "examples/columns/engine.hpp"
#include "examples/columns/workloads.hpp"
#include "examples/common/command_line.hpp"
#include "examples/common/memory.hpp"
#include "examples/common/output_file.hpp"
#include "examples/common/report.hpp"

#include <ceria/ceria.hpp>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <iostream>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

using namespace columns;

struct Job {
  std::string query;
  std::size_t bits = 0;
  std::size_t rows = 6'000'000;
  std::string save;
  std::vector<std::string> where;
  std::vector<std::string> of;
  std::vector<std::string> types;
  std::string output;
};

/// Widths that fit the devices, or else those that the user asks for.
std::vector<unsigned> widths_for(ceria::TaskManager& manager, const Engine& engine, const Job& job,
                                 const std::vector<Plain>& plain,
                                 const std::vector<std::string>& names) {
  std::vector<unsigned> widths =
      choose_widths(manager, plain, job.bits == 0 ? engine.budget() : SIZE_MAX);
  std::string line = "bits:";
  for (std::size_t i = 0; i < plain.size(); ++i) {
    widths[i] = job.bits == 0 || plain[i].role == Role::key ? widths[i] : job.bits;
    line += (i == 0 ? " " : ", ") + names[i] + ' ' + std::to_string(widths[i]);
  }
  std::cerr << line + '\n';
  return widths;
}

/// Runs a query, and tells on standard error what is known when.
Result run_query(ceria::TaskManager& manager, Engine& engine, const Query& query) {
  const auto start = std::chrono::steady_clock::now();
  const auto elapsed = [&] {
    const auto time = std::chrono::steady_clock::now() - start;
    return std::to_string(std::chrono::round<std::chrono::milliseconds>(time).count()) + " ms";
  };
  const auto text = [](Bounds bounds) {
    return to_string(bounds.least) + " to " + to_string(bounds.most);
  };
  Result result = engine.run(query, [&](const Estimate& estimate) {
    Bounds rows;
    for (const Estimate::Group& group : estimate.groups) {
      rows = {rows.least + group.count.least, rows.most + group.count.most};
    }
    std::string line = "estimate after " + elapsed() + ": " + text(rows) + " rows";
    if (estimate.groups.size() == 1) {
      for (const Bounds value : estimate.groups[0].values) {
        line += ", " + text(value);
      }
    }
    std::cerr << line + '\n';
  });
  std::cerr << "exact after " + elapsed() + '\n';
  examples::report_processors(manager.stats());
  return result;
}

void check(bool right) {
  if (!right) {
    throw std::runtime_error("wrong result: a scan of the plain columns gives another");
  }
}

void write_values(examples::OutputFile& file, std::span<const std::byte> bytes) {
  file.write(bytes);
  file.commit();
}

void query_sample(const ceria::Config& config, const Job& job, const Workload& workload) {
  // Each column is held both plain and packed.
  examples::require_memory("--rows " + std::to_string(job.rows), job.rows * workload.fields.size(),
                           2 * sizeof(std::int32_t));
  ceria::TaskManager manager(config);
  SampleData data(manager, job.rows);
  std::vector<std::string> names;
  for (const auto& [field, role] : workload.fields) {
    names.emplace_back(field_names[static_cast<std::size_t>(field)]);
    if (!job.save.empty()) {
      std::filesystem::create_directories(job.save);
      examples::OutputFile file(std::filesystem::path(job.save) / (names.back() + ".i32"));
      write_values(file, std::as_bytes(data[field]));
    }
  }

  Engine engine(manager, {.uses_devices = examples::should_use_devices(config, manager)});
  const auto widths = widths_for(manager, engine, job, workload.plain(data), names);
  const Lines lines = lines_of(run_query(manager, engine, workload.prepare(manager, data, widths)));
  check(lines == workload.scan(manager, data));
  std::cout << workload.heading << '\n';
  for (const std::vector<Int>& line : lines) {
    for (const Int& value : line) {
      std::cout << to_string(value) << (&value == &line.back() ? '\n' : ',');
    }
  }
}

void query_files(const ceria::Config& config, const Job& job) {
  std::optional<examples::OutputFile> output;
  if (!job.output.empty()) {
    output.emplace(job.output);
  }
  const FileQuery files(job.where, job.of, job.types);
  const std::vector<Plain> plain = files.plain();
  std::size_t plain_bytes = 0;
  for (const Plain& column : plain) {
    plain_bytes += std::visit([](auto values) { return values.size_bytes(); }, column.values);
  }
  examples::require_memory("packing the columns", plain_bytes, 1);

  ceria::TaskManager manager(config);
  Engine engine(manager, {.uses_devices = examples::should_use_devices(config, manager)});
  std::vector<Column> table;
  for (const unsigned bits : widths_for(manager, engine, job, plain, files.names())) {
    table.emplace_back(manager, plain[table.size()].values, bits);
  }
  Query query = files.query(table);
  query.list_rows = output.has_value();
  const Result result = run_query(manager, engine, query);
  const Result expected = files.scan(query.list_rows);
  check(lines_of(result) == lines_of(expected) && result.rows == expected.rows);

  if (output) {
    write_values(*output, std::as_bytes(std::span(result.rows)));
  }
  // The output may be standard output.
  std::ostream& stream = output ? std::cerr : std::cout;
  stream << "count " << to_string(result.groups.empty() ? 0 : result.groups[0].count) << '\n';
  for (std::size_t i = 0; i < job.of.size() && !result.groups.empty(); ++i) {
    const Int* values = &result.groups[0].values[3 * i];
    stream << job.of[i] << ": sum " << to_string(values[0]) << ", min " << to_string(values[1])
           << ", max " << to_string(values[2]) << '\n';
  }
}

}  // namespace

int main(int argc, char** argv) {
  std::vector<std::string> queries{"range"};
  for (const Workload& workload : workloads()) {
    queries.push_back(workload.name);
  }
  Job job;
  examples::CommandLine command("columns", "Queries bit-packed columns of integers.");
  command.choice("query", job.query, "A range query of files, or a query of generated rows",
                 queries);
  command.option("--bits", job.bits, "Width of the approximations; 0 fits them to the devices",
                 {0, 32});
  command.option("--rows", job.rows, "Rows to generate", {0, most_rows});
  command.option("--save", job.save, "Folder for the generated columns, as files");
  command.option("--where", job.where, "FILE:LEAST:MOST: keeps rows with a value in this range");
  command.option("--of", job.of, "File whose sum, minimum and maximum are wanted");
  command.option("--type", job.types, "i32, u32, i64 or u64: for all files, or for each in turn");
  command.option("--output", job.output, "File for the numbers of the matching rows, as u32");
  command.require("query");

  return command.run(argc, argv, [&](const ceria::Config& config) {
    const bool of_files = job.query == "range";
    using Names = std::vector<std::string>;
    for (const std::string& option :
         of_files ? Names{"--rows", "--save"} : Names{"--where", "--of", "--type", "--output"}) {
      if (command.given(option)) {
        throw std::invalid_argument(option + " does not go with the query " + job.query);
      }
    }
    if (of_files) {
      query_files(config, job);
    } else {
      query_sample(config, job, *std::ranges::find(workloads(), job.query, &Workload::name));
    }
  });
}
