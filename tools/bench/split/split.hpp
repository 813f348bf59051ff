#pragma once

#include <ceria/ceria.hpp>

#include <cmath>
#include <functional>
#include <memory>
#include <string>

#include "harness/bench.hpp"

namespace bench::split {

/// Runs of `Target::any` that are not timed, for it to learn costs from.
inline constexpr int learning_runs = 10;

/// A manager with all cores and one device. It starts when a work first needs it.
class Machine {
 public:
  Machine(Session& session, ceria::Api api) : session_(session), api_(api) {}

  ceria::TaskManager& manager() {
    const ceria::DeviceInfo device = session_.device(api_);
    if (!manager_) {
      manager_ = std::make_unique<ceria::TaskManager>(ceria::Config{.devices = device.id});
    }
    return *manager_;
  }

 private:
  Session& session_;
  ceria::Api api_;
  std::unique_ptr<ceria::TaskManager> manager_;
};

/// A work from host memory to host memory, as a contender for each target.
using Placeable = std::function<Contender(ceria::Target)>;

struct Times {
  double any = 0;
  double cpu = 0;
  double device = 0;
  double device_share = 0;  ///< launches under `Target::any` over those on the device alone

  [[nodiscard]] std::string share_text() const {
    return "any makes " + std::to_string(std::lround(100 * device_share)) +
           "% of the device's launches";
  }
};

/// Each target's median. `Target::any` goes first, so that it has to find the costs out itself, and
/// the targets do not take turns, so that none inherits another's sleeping threads or cold caches.
inline Times time_targets(const Session& session, const ceria::TaskManager& manager,
                          const Placeable& work, int runs) {
  const auto time = [&](ceria::Target target, Repeats repeats) {
    return session.medians({work(target)}, repeats)[0];
  };
  const auto device_tasks = [&] { return static_cast<double>(manager.stats().device_tasks); };
  const int warm_ups = 1 + runs / 10;
  time(ceria::Target::any, {learning_runs, 0});
  const double before = device_tasks();
  Times times{.any = time(ceria::Target::any, {runs, 0})};
  const double chosen = device_tasks();
  times.cpu = time(ceria::Target::cpu, {runs, warm_ups});
  times.device = time(ceria::Target::device, {runs, warm_ups});
  times.device_share = (chosen - before) / runs / ((device_tasks() - chosen) / (runs + warm_ups));
  return times;
}

/// Reports `Target::any` against the better of the other two.
void compare_targets(Session& session, const ceria::TaskManager& manager, const std::string& size,
                     const Placeable& work, int runs);

void together(Session& session, Machine& opencl);
void pipelining(Session& session, Machine& machine);
void placement(Session& session, Machine& machine);
void words(Session& session, Machine& machine);

}  // namespace bench::split
