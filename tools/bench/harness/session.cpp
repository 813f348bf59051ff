#include "harness/bench.hpp"

#include <sched.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <ctime>
#include <fstream>
#include <sstream>
#include <utility>

namespace bench {
namespace {

std::vector<Suite>& registry() {
  static std::vector<Suite> suites;
  return suites;
}

std::string number(double value) {
  std::ostringstream text;
  text.precision(value >= 999.5 ? 6 : 3);
  text << (value >= 999.5 ? std::round(value) : value);
  return text.str();
}

std::string figure(double value, const std::string& unit) {
  if (unit != "s" && unit != "B") {
    return number(value) + (unit.empty() ? "" : " " + unit);
  }
  const bool time = unit == "s";
  const auto names =
      time ? std::array{"ns", "us", "ms", "s"} : std::array{"B", "KiB", "MiB", "GiB"};
  const double step = time ? 1000 : 1024;
  value *= time ? 1e9 : 1;
  std::size_t prefix = 0;
  for (; value >= step && prefix + 1 < names.size(); ++prefix) {
    value /= step;
  }
  return number(value) + " " + names[prefix];
}

bool contains_ignoring_case(const std::string& text, const std::string& part) {
  const auto same = [](unsigned char a, unsigned char b) {
    return std::tolower(a) == std::tolower(b);
  };
  return std::search(text.begin(), text.end(), part.begin(), part.end(), same) != text.end();
}

std::optional<double> ratio_of(const Comparison& figures) {
  if (figures.baseline_name.empty()) {
    return std::nullopt;
  }
  return figures.bar.kind == Bar::Kind::faster_by ? figures.baseline / figures.ceria
                                                  : figures.ceria / figures.baseline;
}

Status judge(const Comparison& figures) {
  const auto ratio = ratio_of(figures);
  if (!ratio || figures.bar.kind == Bar::Kind::none) {
    return Status::measured;
  }
  const bool met = figures.bar.kind == Bar::Kind::at_most ? *ratio <= figures.bar.limit
                                                          : *ratio >= figures.bar.limit;
  return met && std::isfinite(*ratio) ? Status::met : Status::missed;
}

}  // namespace

const char* to_string(Status status) {
  static constexpr std::array names{"measured", "met", "missed", "missing", "failed"};
  return names.at(static_cast<std::size_t>(status));
}

std::optional<double> Row::ratio() const { return ratio_of(comparison); }

std::string Row::text() const {
  const auto& [detail, ceria, baseline_name, baseline, bar, unit, note] = comparison;
  std::string line = to_string(status);
  line.resize(9, ' ');
  line += work;
  if (status != Status::missing && status != Status::failed) {
    line += " | Ceria " + figure(ceria, unit);
  }
  if (const auto value = ratio()) {
    const char* times = bar.kind == Bar::Kind::faster_by ? "x faster" : "x";
    line += " | " + baseline_name + " " + figure(baseline, unit) + " | " + number(*value) + times;
    if (bar.kind != Bar::Kind::none) {
      line += bar.kind == Bar::Kind::at_most ? " | bar: at most " : " | bar: at least ";
      line += number(bar.limit) + times;
    }
  }
  return note.empty() ? line : line + " | " + note;
}

void require(bool right, const std::string& what) {
  if (!right) {
    throw std::runtime_error("wrong result: " + what);
  }
}

double cores_kept_busy(const Contender& contender) {
  double busy = 0;
  double length = 0;
  for (int run = 0; run < 5; ++run) {
    if (contender.prepare) {
      contender.prepare();
    }
    const std::clock_t before = std::clock();
    length += seconds(contender.run);
    busy += static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC;
    if (contender.verify) {
      contender.verify();
    }
  }
  return busy / length;
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return (values.at(values.size() / 2) + values[(values.size() - 1) / 2]) / 2;
}

std::string cpu_name() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    const auto colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) {
      return line.substr(colon + 2);
    }
  }
  return "unknown processor";
}

int cpu_cores() {
  cpu_set_t set;
  return sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : 1;
}

Suite::Suite(const char* suite_name, const char* about, void (*function)(Session&))
    : name(suite_name), description(about), run(function) {
  registry().push_back(*this);
}

const std::vector<Suite>& Suite::all() { return registry(); }

Session::Session(Options options, std::function<void(const Row&)> sink)
    : options_(std::move(options)), sink_(std::move(sink)) {}

void Session::run(const Suite& suite) {
  suite_ = suite.name;
  work_ = suite.description;
  device_.clear();
  guard([&] { suite.run(*this); });
}

bool Session::wanted(const std::string& name) const {
  return options_.only.empty() ||
         std::any_of(options_.only.begin(), options_.only.end(),
                     [&](const std::string& part) { return contains_ignoring_case(name, part); });
}

void Session::work(const std::string& name, const std::function<void()>& body) {
  if (!wanted(name)) {
    return;
  }
  const std::string outer_work = std::exchange(work_, name);
  const std::string outer_device = device_;
  guard(body);
  work_ = outer_work;
  device_ = outer_device;
}

ceria::DeviceInfo Session::device(ceria::Api api) {
  std::optional<ceria::DeviceInfo> chosen;
  for (const ceria::DeviceInfo& info : ceria::devices()) {
    if (info.api == api && info.type == ceria::DeviceType::gpu) {
      chosen = info;
      break;
    }
    if (info.api == api && quick() && !chosen) {
      chosen = info;
    }
  }
  if (!chosen) {
    throw Missing(api == ceria::Api::cuda ? "no CUDA device"
                                          : "no OpenCL GPU (--quick takes any OpenCL device)");
  }
  device_ = chosen->name;
  return *chosen;
}

std::vector<double> Session::medians(const std::vector<Contender>& contenders,
                                     Repeats repeats) const {
  std::vector<std::function<double()>> samples;
  samples.reserve(contenders.size());
  for (const Contender& contender : contenders) {
    samples.emplace_back([&contender] {
      if (contender.prepare) {
        contender.prepare();
      }
      const double time = seconds(contender.run);
      if (contender.verify) {
        contender.verify();
      }
      return time;
    });
  }
  return take_turns(samples, repeats);
}

double Session::median_of(const std::function<double()>& sample, Repeats repeats) const {
  return take_turns({sample}, repeats).front();
}

std::vector<double> Session::take_turns(const std::vector<std::function<double()>>& samples,
                                        Repeats repeats) const {
  std::vector<std::vector<double>> values(samples.size());
  for (int round = -repeats.warm_ups; round < size(repeats.runs, 1); ++round) {
    for (std::size_t i = 0; i < samples.size(); ++i) {
      const double value = samples[i]();
      if (round >= 0) {
        values[i].push_back(value);
      }
    }
  }
  std::vector<double> result(values.size());
  std::transform(values.begin(), values.end(), result.begin(), median);
  return result;
}

void Session::report(Comparison comparison) {
  const Status status = quick() ? Status::measured : judge(comparison);
  emit(status, std::move(comparison));
}

void Session::missing(const std::string& what) { emit(Status::missing, {.note = what}); }

void Session::guard(const std::function<void()>& body) {
  try {
    body();
  } catch (const Missing& absent) {
    missing(absent.what());
  } catch (const std::exception& error) {
    emit(Status::failed, {.note = error.what()});
  } catch (...) {
    emit(Status::failed, {.note = "an exception of unknown type"});
  }
}

void Session::emit(Status status, Comparison comparison) {
  std::string work = comparison.detail.empty() ? work_ : work_ + ", " + comparison.detail;
  sink_({suite_, std::move(work), device_, status, std::move(comparison)});
}

}  // namespace bench
