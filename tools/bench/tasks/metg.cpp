#include "tasks/metg.hpp"

#include <algorithm>
#include <cmath>
#include <ctime>
#include <numeric>
#include <optional>
#include <thread>
#include <vector>

#include "harness/bench.hpp"

namespace bench::tasks {
namespace {

/// A point of the search repeats no further once it has taken this long: a slow runtime's runs
/// are long enough to be steady.
constexpr double seconds_per_point = 0.12;

/// The search interpolates once the crossing lies between task lengths this close.
constexpr double bracket_ratio = 1.5;

/// The seconds that each task spins, and the granularity that results.
struct Point {
  double work;
  double granularity;

  /// Zero at half of the best rate, and positive above it.
  [[nodiscard]] double surplus() const { return 2 * work - granularity; }
};

}  // namespace

void wait_until_quiet() {
  for (int attempt = 0; attempt < 100; ++attempt) {
    // Long enough for a clock that advances in ticks of 10 ms to see one spinning thread.
    const std::clock_t before = std::clock();
    std::this_thread::sleep_for(std::chrono::milliseconds(25));
    if (std::clock() - before < CLOCKS_PER_SEC / 200) {
      return;
    }
  }
  throw std::runtime_error("the threads of an earlier measurement do not go to sleep");
}

double seconds_per_spin(int threads) {
  constexpr std::uint64_t count = 2'000'000;
  wait_until_quiet();
  std::vector<double> each(threads);
  std::vector<std::jthread> team;
  team.reserve(threads);
  for (double& result : each) {
    team.emplace_back([&result] {
      std::vector<double> times(25);
      for (double& time : times) {
        time = seconds([] { spin(count); });
      }
      result = median(times) / count;
    });
  }
  team.clear();
  return median(each);
}

double find_metg(MakeRuntime* make, TaskGraph& graph, double spin_seconds, int runs) {
  wait_until_quiet();
  const auto runtime = make(graph);
  const auto measure = [&](double work, int repeats) {
    std::vector<double> times;
    while (std::ssize(times) < repeats &&
           std::accumulate(times.begin(), times.end(), 0.0) < seconds_per_point) {
      graph.begin_run(std::llround(work / spin_seconds));
      times.push_back(seconds([&] { runtime->run(); }));
      runtime->finish();
    }
    return Point{work, median(times) * graph.width / graph.size()};
  };

  // Empty tasks warm the runtime up. With an overhead of g for each task, the crossing lies
  // between tasks of g / 2 (all of it hidden behind the work) and g (none of it).
  double work = 0.6 * measure(0, std::min(runs, 3)).granularity;
  std::optional<Point> below;
  std::optional<Point> above;
  for (int attempt = 0; attempt < 24; ++attempt) {
    const Point point = measure(work, runs);
    (point.surplus() < 0 ? below : above) = point;
    if (!above) {
      work = std::clamp(point.granularity / 2, 1.4 * work, 4 * work);
    } else if (!below) {
      work = std::min(point.granularity / 2, work / 1.4);
    } else if (above->work > bracket_ratio * below->work) {
      work = std::sqrt(above->work * below->work);
    } else {
      const double share = below->surplus() / (below->surplus() - above->surplus());
      return std::lerp(below->granularity, above->granularity, share);
    }
    if (work > 5e-3) {
      break;
    }
  }
  throw std::runtime_error("tasks of up to 5 ms do not reach half of the best rate");
}

}  // namespace bench::tasks
