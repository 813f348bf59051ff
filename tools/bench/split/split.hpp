#pragma once

#include <ceria/ceria.hpp>

#include <functional>
#include <memory>
#include <string>

#include "harness/bench.hpp"

namespace bench::split {

/// Runs of `Target::any` that are not timed, for it to learn costs from.
inline constexpr int learning_runs = 10;

/// The suite's manager, with all cores and one OpenCL device. It starts when a work first needs it.
class Machine {
 public:
  explicit Machine(Session& session) : session_(session) {}

  ceria::TaskManager& manager() {
    const ceria::DeviceInfo device = session_.device(ceria::Api::opencl);
    if (!manager_) {
      manager_ = std::make_unique<ceria::TaskManager>(ceria::Config{.devices = device.id});
    }
    return *manager_;
  }

 private:
  Session& session_;
  std::unique_ptr<ceria::TaskManager> manager_;
};

/// A work from host memory to host memory, as a contender for each target.
using Placeable = std::function<Contender(ceria::Target)>;

struct Times {
  double any;
  double cpu;
  double device;
};

/// Each target's median. `Target::any` goes first, so that it has to find the costs out itself, and
/// the targets do not take turns, so that none inherits another's sleeping threads or cold caches.
inline Times time_targets(const Session& session, const Placeable& work, int runs) {
  const int warm_ups = 1 + runs / 10;
  return {session.medians({work(ceria::Target::any)}, {runs, learning_runs})[0],
          session.medians({work(ceria::Target::cpu)}, {runs, warm_ups})[0],
          session.medians({work(ceria::Target::device)}, {runs, warm_ups})[0]};
}

/// Reports `Target::any` against the better of the other two.
void compare_targets(Session& session, const std::string& size, const Placeable& work, int runs);

void together(Session& session, Machine& machine);
void pipelining(Session& session, Machine& machine);
void placement(Session& session, Machine& machine);
void words(Session& session, Machine& machine);

}  // namespace bench::split
