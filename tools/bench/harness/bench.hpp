#pragma once

// What a suite of ceria-bench is written with:
//
//     void run(bench::Session& session) {
//       session.work("1 GiB in and out", [&] {
//         const ceria::DeviceInfo device = session.device(ceria::Api::opencl);
//         const auto times = session.medians({{.run = ours, .verify = check},
//                                             {.run = theirs, .verify = check}});
//         session.report({.ceria = times[0], .baseline_name = "plain OpenCL",
//                         .baseline = times[1], .bar = bench::at_most(1.15)});
//       });
//     }
//     const bench::Suite suite{"stream", "data through a device and back", run};

#include <ceria/device_info.hpp>

#include <chrono>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace bench {

/// A limit on a row's ratio. The ratio is Ceria's figure over the baseline's, except under
/// `faster_by`, where it is the baseline's over Ceria's.
struct Bar {
  enum class Kind { none, at_most, at_least, faster_by };
  Kind kind = Kind::none;
  double limit = 0;
};
constexpr Bar at_most(double ratio) { return {Bar::Kind::at_most, ratio}; }
constexpr Bar at_least(double ratio) { return {Bar::Kind::at_least, ratio}; }
constexpr Bar faster_by(double factor) { return {Bar::Kind::faster_by, factor}; }

/// One figure of Ceria's beside one baseline's.
struct Comparison {
  std::string detail{};  ///< added to the work's name, where one work gives several rows
  double ceria = 0;
  std::string baseline_name{};  ///< empty: Ceria's figure stands alone
  double baseline = 0;
  Bar bar{};
  std::string unit = "s";  ///< "s" and "B" are printed with a prefix, any other as it is
  std::string note{};
};

enum class Status { measured, met, missed, missing, failed };
const char* to_string(Status status);

/// One line of the results.
struct Row {
  std::string suite;
  std::string work;
  std::string device;  ///< empty where the work asked for none
  Status status = Status::measured;
  Comparison comparison{};  ///< a missing or failed row has only its reason here, as the note

  [[nodiscard]] std::optional<double> ratio() const;
  [[nodiscard]] std::string text() const;
};

/// Thrown where a peer or a device is absent: the work is reported as missing, not as failed.
struct Missing : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Throws unless a result is right.
void require(bool right, const std::string& what);

/// One way to do a work. Only `run` is timed; `prepare` and `verify` surround every run.
struct Contender {
  std::function<void()> prepare{};
  std::function<void()> run{};
  std::function<void()> verify{};  ///< throws on a wrong result
};

struct Repeats {
  int runs = 5;
  int warm_ups = 1;
};

template <class Function>
double seconds(Function&& function) {
  const auto start = std::chrono::steady_clock::now();
  function();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double median(std::vector<double> values);

/// The process's time on all cores during a few runs, over their length.
double cores_kept_busy(const Contender& contender);

/// The processor's model and the number of cores that this process may use.
std::string cpu_name();
int cpu_cores();

class Session;

/// A static object of this type adds a suite to ceria-bench.
struct Suite {
  Suite(const char* suite_name, const char* about, void (*function)(Session&));
  static const std::vector<Suite>& all();

  const char* name;
  const char* description;
  void (*run)(Session&);
};

/// One run of ceria-bench: its options, and where its rows go.
class Session {
 public:
  struct Options {
    bool quick = false;
    std::vector<std::string> only{};
  };
  Session(Options options, std::function<void(const Row&)> sink);

  /// Runs a suite. What it throws becomes a row.
  void run(const Suite& suite);

  /// Under `--quick` sizes are small, any device will do, and no bar is judged.
  [[nodiscard]] bool quick() const { return options_.quick; }
  template <class T>
  [[nodiscard]] T size(T full, T small) const {
    return quick() ? small : full;
  }

  /// Whether `--only` lets the work of this name run.
  [[nodiscard]] bool wanted(const std::string& name) const;

  /// Runs `body` if it is wanted. What it throws becomes a row, and the suite goes on.
  void work(const std::string& name, const std::function<void()>& body);

  /// The first GPU of this API, or under `--quick` any device; throws `Missing` if there is none.
  /// Later rows of the enclosing work, or else of the suite, carry its name.
  ceria::DeviceInfo device(ceria::Api api);

  /// Each contender's median time in seconds. They take turns, so that drift affects all alike.
  [[nodiscard]] std::vector<double> medians(const std::vector<Contender>& contenders,
                                            Repeats repeats = {}) const;

  /// The median of what `sample` returns, for work that times and verifies itself.
  [[nodiscard]] double median_of(const std::function<double()>& sample, Repeats repeats = {}) const;

  /// Prints a row of the current work at once.
  void report(Comparison comparison);

  /// Prints a row for one absent peer of the current work.
  void missing(const std::string& what);

 private:
  [[nodiscard]] std::vector<double> take_turns(const std::vector<std::function<double()>>& samples,
                                               Repeats repeats) const;
  void guard(const std::function<void()>& body);
  void emit(Status status, Comparison comparison);

  Options options_;
  std::function<void(const Row&)> sink_;
  std::string suite_;
  std::string work_;
  std::string device_;
};

}  // namespace bench
