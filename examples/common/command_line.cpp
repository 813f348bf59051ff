#include "examples/common/command_line.hpp"

#include <CLI/CLI.hpp>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <iostream>
#include <new>
#include <sstream>
#include <type_traits>

namespace examples {
namespace {

template <class T>
std::string to_text(T value) {
  std::ostringstream text;
  text << value;
  return text.str();
}

// CLI11's own conversion would read "010" as octal and let a negative count wrap around.
template <class T>
T parse_number(const std::string& names, const std::string& text, Bounds<T> bounds) {
  T value{};
  const char* end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data(), end, value);
  if (error == std::errc{} && rest == end && value >= bounds.least && value <= bounds.most) {
    return value;
  }
  const std::string kind = std::is_integral_v<T> ? "a whole number" : "a number";
  const std::string upper = bounds.most == Bounds<T>{}.most ? " up" : " to " + to_text(bounds.most);
  throw CLI::ValidationError(names, "expected " + kind + " from " + to_text(bounds.least) + upper +
                                        ", not \"" + text + '"');
}

template <class T>
CLI::Option* add_number(CLI::App& app, const std::string& names, T& value, const std::string& help,
                        Bounds<T> bounds) {
  const auto store = [&value, names, bounds](const std::string& text) {
    value = parse_number(names, text, bounds);
  };
  return app.add_option_function<std::string>(names, store, help)
      ->type_name(std::is_integral_v<T> ? "N" : "X");
}

std::string refuse_empty(const std::string& text) {
  return text.empty() ? "must not be empty" : "";
}

}  // namespace

struct CommandLine::State {
  CLI::App app;
  ceria::Config config;
  std::size_t cpu_workers = 0;
  bool failed = false;
};

CommandLine::CommandLine(const std::string& program, const std::string& description)
    : state_(std::make_unique<State>()) {
  state_->app.name(program)->description(description);
  add_number(state_->app, "--cpu", state_->cpu_workers, "CPU workers (default: every usable core)",
             Bounds<std::size_t>{0, std::numeric_limits<int>::max()});
  state_->app
      .add_option("--devices", state_->config.devices,
                  "auto (default), none, all, opencl, cuda, or a list like opencl:0,cuda:1")
      ->type_name("LIST")
      ->check(refuse_empty);
}

CommandLine::~CommandLine() = default;

void CommandLine::option(const std::string& names, std::size_t& value, const std::string& help,
                         Bounds<std::size_t> bounds) {
  add_number(state_->app, names, value, help, bounds)->default_str(to_text(value));
}

void CommandLine::option(const std::string& names, double& value, const std::string& help,
                         Bounds<double> bounds) {
  add_number(state_->app, names, value, help, bounds)->default_str(to_text(value));
}

void CommandLine::option(const std::string& names, std::string& value, const std::string& help) {
  state_->app.add_option(names, value, help)->default_str(value)->check(refuse_empty);
}

void CommandLine::option(const std::string& names, std::vector<std::string>& values,
                         const std::string& help) {
  state_->app.add_option(names, values, help);
}

void CommandLine::choice(const std::string& names, std::string& value, const std::string& help,
                         const std::vector<std::string>& choices) {
  state_->app.add_option(names, value, help)->default_str(value)->check(CLI::IsMember(choices));
}

void CommandLine::flag(const std::string& names, bool& value, const std::string& help) {
  state_->app.add_flag(names, value, help);
}

void CommandLine::target_option(ceria::Target& target) {
  const auto store = [&target](const std::string& name) {
    target = name == "any"   ? ceria::Target::any
             : name == "cpu" ? ceria::Target::cpu
                             : ceria::Target::device;
  };
  state_->app.add_option_function<std::string>("--on", store, "Where the kernels run")
      ->default_str("any")
      ->check(CLI::IsMember({"any", "cpu", "device"}));
}

void CommandLine::require(const std::string& name) { state_->app.get_option(name)->required(); }

void CommandLine::exclude(const std::string& name, const std::string& other) {
  state_->app.get_option(name)->excludes(other);
}

bool CommandLine::given(const std::string& name) const { return state_->app.count(name) > 0; }

void CommandLine::complain(const std::string& message) {
  std::cerr << state_->app.get_name() + ": " + message + '\n';
  state_->failed = true;
}

int CommandLine::run(int argc, const char* const* argv,
                     const std::function<void(const ceria::Config&)>& body) {
  try {
    state_->app.parse(argc, argv);
    if (given("--cpu")) {
      state_->config.cpu_workers = state_->cpu_workers;
    }
    body(state_->config);
  } catch (const CLI::Success& help) {
    state_->app.exit(help);
  } catch (const CLI::ParseError& error) {
    complain(std::string(error.what()) + "; see --help");
    return 2;
  } catch (const std::bad_alloc&) {
    complain("not enough memory for a problem of this size");
  } catch (const std::length_error&) {
    complain("a problem of this size cannot fit in memory");
  } catch (const std::exception& error) {
    complain(error.what());
  }
  if (!std::cout.flush() || std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    complain("cannot write to standard output");
  }
  return state_->failed ? 1 : 0;
}

bool should_use_devices(const ceria::Config& config, const ceria::TaskManager& manager) {
  const auto is_cpu = [](const auto& device) { return device.type == ceria::DeviceType::cpu; };
  return !config.devices.empty() || std::getenv("CERIA_DEVICES") != nullptr ||
         !std::ranges::all_of(manager.devices(), is_cpu);
}

}  // namespace examples
