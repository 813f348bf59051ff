// ceria-bench: each benchmark beside its peers, measured in one run.

#include "harness/bench.hpp"

#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iostream>

namespace {

using Json = nlohmann::ordered_json;

Json to_json(const bench::Row& row) {
  const bench::Comparison& figures = row.comparison;
  Json object{{"suite", row.suite}, {"work", row.work}, {"status", to_string(row.status)}};
  if (!row.device.empty()) {
    object["device"] = row.device;
  }
  if (row.status != bench::Status::missing && row.status != bench::Status::failed) {
    object["unit"] = figures.unit;
    object["ceria"] = figures.ceria;
  }
  if (const auto ratio = row.ratio()) {
    using Kind = bench::Bar::Kind;
    object["baseline_name"] = figures.baseline_name;
    object["baseline"] = figures.baseline;
    object["ratio"] = *ratio;
    object["ratio_of"] = figures.bar.kind == Kind::faster_by ? "baseline/ceria" : "ceria/baseline";
    if (figures.bar.kind != Kind::none) {
      object["bar"][figures.bar.kind == Kind::at_most ? "at_most" : "at_least"] = figures.bar.limit;
    }
  }
  if (!figures.note.empty()) {
    object["note"] = figures.note;
  }
  return object;
}

/// Prints rows as they come, and keeps the JSON file current so that a crash loses none.
class Results {
 public:
  Results(std::ostream& table, std::filesystem::path file, bool quick)
      : table_(table), file_(std::move(file)) {
    document_ = {{"cpu", bench::cpu_name()},
                 {"cores", bench::cpu_cores()},
                 {"quick", quick},
                 {"rows", Json::array()}};
    if (!file_.empty()) {
      write_draft();
      std::filesystem::remove(draft());
    }
    table_ << "CPU: " << bench::cpu_name() << ", " << bench::cpu_cores() << " cores\n";
    if (quick) {
      table_ << "Quick run: the sizes are smaller than the rows say, and no bar is judged.\n";
    }
  }

  void add(const bench::Row& row) {
    const std::string heading = row.suite + (row.device.empty() ? "" : " on " + row.device);
    if (std::exchange(heading_, heading) != heading) {
      table_ << '\n' << heading << '\n';
    }
    table_ << "  " << row.text() << std::endl;
    failed_ = failed_ || row.status == bench::Status::failed;
    document_["rows"].push_back(to_json(row));
    if (!file_.empty()) {
      write_draft();
      std::filesystem::rename(draft(), file_);
    }
  }

  [[nodiscard]] bool empty() const { return document_["rows"].empty(); }
  [[nodiscard]] bool failed() const { return failed_; }
  [[nodiscard]] std::string json() const {
    return document_.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
  }

 private:
  [[nodiscard]] std::string draft() const { return file_.string() + ".partial"; }

  void write_draft() const {
    using std::filesystem::file_type;
    const file_type type = std::filesystem::symlink_status(file_).type();
    if (type != file_type::regular && type != file_type::not_found) {
      throw std::runtime_error(file_.string() + " is not a regular file; --json prints the JSON");
    }
    if (!(std::ofstream(draft()) << json() << std::flush)) {
      throw std::runtime_error("cannot write " + file_.string());
    }
  }

  std::ostream& table_;
  std::filesystem::path file_;
  Json document_;
  std::string heading_;
  bool failed_ = false;
};

}  // namespace

int main(int argc, char** argv) try {
  std::vector<std::string> known;
  std::string footer = "Exits with 1 if a work fails or gives a wrong result.\n\nSuites:";
  for (const bench::Suite& suite : bench::Suite::all()) {
    known.emplace_back(suite.name);
    footer += "\n  " + known.back() + ": " + suite.description;
  }

  std::vector<std::string> names;
  bench::Session::Options options;
  bool json = false;
  std::string file;
  CLI::App app("Measures Ceria beside its peers.", "ceria-bench");
  app.footer(footer);
  app.add_option("SUITE", names, "The suites to run; by default, all")->check(CLI::IsMember(known));
  app.add_flag("--json", json, "Print JSON; the table goes to standard error");
  app.add_option("-o,--output", file, "Also write the JSON to this file");
  app.add_option("--only", options.only, "Run only work whose name contains this; may be repeated")
      ->allow_extra_args(false);
  app.add_flag("--quick", options.quick, "Use small sizes on any device, and judge no bar");
  CLI11_PARSE(app, argc, argv);

  Results results(json ? std::cerr : std::cout, file, options.quick);
  bench::Session session(options, [&](const bench::Row& row) { results.add(row); });
  for (const std::string& name : names.empty() ? known : names) {
    session.run(bench::Suite::all()[std::find(known.begin(), known.end(), name) - known.begin()]);
  }
  if (results.empty()) {
    throw std::runtime_error("no work in these suites matches --only");
  }
  if (json) {
    std::cout << results.json();
  }
  return results.failed() ? 1 : 0;
} catch (const std::exception& error) {
  std::cerr << "ceria-bench: " << error.what() << '\n';
  return 2;
}
