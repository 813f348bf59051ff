// Queries of bit-packed columns, on a device with room for a third of the plain columns that each
// reads, beside a vectorised scan of those columns on all cores.

#include "examples/columns/engine.hpp"
#include "examples/columns/plain_scan.hpp"
#include "examples/columns/workloads.hpp"
#include "harness/bench.hpp"

#include <ceria/ceria.hpp>

#include <chrono>
#include <string>
#include <utility>
#include <vector>

namespace {

using columns::Lines;

void measure(bench::Session& session, ceria::TaskManager& host, columns::SampleData& data,
             const columns::Workload& workload) {
  const ceria::DeviceInfo device = session.device(ceria::Api::opencl);
  std::size_t plain_bytes = 0;
  for (const auto& [field, role] : workload.fields) {
    plain_bytes += data[field].size_bytes();
  }
  ceria::TaskManager manager{{.devices = device.id, .device_memory = plain_bytes / 3}};
  columns::Engine engine(manager);
  const auto widths = choose_widths(manager, workload.plain(data), engine.budget());
  const columns::Query query = workload.prepare(manager, data, widths);

  const Lines expected = workload.scan(host, data);
  Lines lines;
  const auto check = [&] {
    bench::require(!lines.empty() && std::exchange(lines, {}) == expected,
                   "the answer is not the plain scan's");
  };
  std::vector<double> previews;
  const auto run_with_preview = [&] {
    const auto start = std::chrono::steady_clock::now();
    lines = lines_of(engine.run(query, [&](const columns::Estimate& /*estimate*/) {
      const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
      previews.push_back(time.count());
    }));
  };
  const std::vector<double> times =
      session.medians({{.run = [&] { lines = lines_of(engine.run(query)); }, .verify = check},
                       {.run = run_with_preview, .verify = check},
                       {.run = [&] { lines = workload.scan(host, data); }, .verify = check}});

  std::string note = "bits";
  for (const unsigned bits : widths) {
    note += ' ' + std::to_string(bits);
  }
  const std::string baseline = std::string(columns::scan_instructions()) + " scan, " +
                               std::to_string(host.cpu_workers()) + " cores";
  const bool has_bar = workload.name == "q6" || workload.name == "box";
  session.report({.ceria = times[0],
                  .baseline_name = baseline,
                  .baseline = times[2],
                  .bar = has_bar ? bench::faster_by(4) : bench::Bar{},
                  .note = note + "; " + std::to_string(manager.stats().evictions) + " evictions"});
  session.report({.detail = "with an estimate", .ceria = times[1]});
  session.report({.detail = "until the estimate", .ceria = bench::median(previews)});
}

void run_columns(bench::Session& session) {
  const std::size_t millions = session.size(600, 1);
  ceria::TaskManager host{{.devices = "none"}};
  columns::SampleData data(host, millions * 1'000'000);
  for (const columns::Workload& workload : columns::workloads()) {
    session.work(workload.name + ", " + std::to_string(millions) + " million rows",
                 [&] { measure(session, host, data, workload); });
  }
}

const bench::Suite suite{"columns", "bit-packed columns beside a vectorised scan", run_columns};

}  // namespace
