#pragma once

#include <ceria/task_manager.hpp>
#include <ceria/task_options.hpp>

#include <cstddef>
#include <functional>
#include <limits>
#include <memory>
#include <string>
#include <vector>

namespace examples {

/// The least and the greatest value that an option takes.
template <class T>
struct Bounds {
  T least = 0;
  T most = std::numeric_limits<T>::max();
};

/// An example's options. Every example has `--cpu N`, `--devices LIST` and `--help`.
///
///     std::size_t length = 1000;
///     examples::CommandLine command("twice", "Doubles an array.");
///     command.option("--length", length, "Number of elements");
///     return command.run(argc, argv, [&](const ceria::Config& config) { /*...*/ });
///
/// `names` is a list like "-o,--output"; a name without dashes is positional. A variable's value
/// beforehand is its default, and it must live until `run` returns.
class CommandLine {
 public:
  CommandLine(const std::string& program, const std::string& description);
  CommandLine(const CommandLine&) = delete;
  CommandLine& operator=(const CommandLine&) = delete;
  ~CommandLine();

  void option(const std::string& names, std::size_t& value, const std::string& help,
              Bounds<std::size_t> bounds = {});
  void option(const std::string& names, double& value, const std::string& help,
              Bounds<double> bounds = {});
  void option(const std::string& names, std::string& value, const std::string& help);
  void option(const std::string& names, std::vector<std::string>& values, const std::string& help);
  void choice(const std::string& names, std::string& value, const std::string& help,
              const std::vector<std::string>& choices);
  void flag(const std::string& names, bool& value, const std::string& help);

  /// Adds `--on any|cpu|device`, which says where the kernels run.
  void target_option(ceria::Target& target);

  /// Makes it an error to leave out an option, or to give two together.
  void require(const std::string& name);
  void exclude(const std::string& name, const std::string& other);

  /// Whether the user gave this option. For use inside `run`.
  [[nodiscard]] bool given(const std::string& name) const;

  /// Parses the arguments, calls `body` and returns the exit status: 2 for a bad command line,
  /// 1 if `body` throws, calls `complain`, or standard output cannot be written, and else 0.
  int run(int argc, const char* const* argv, const std::function<void(const ceria::Config&)>& body);

  /// Prints "program: message" on standard error, and makes `run` return 1.
  void complain(const std::string& message);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// For a program that places its tasks on devices itself. If the machine's only device is its CPU,
/// the workers are faster alone, so that device is used only if the user chooses devices.
bool should_use_devices(const ceria::Config& config, const ceria::TaskManager& manager);

}  // namespace examples
