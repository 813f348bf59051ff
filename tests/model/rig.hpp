#pragma once

#include "tests/model/program.hpp"
#include "tests/support/fake_device.hpp"

#include <ceria/ceria.hpp>

namespace ceria::model {

/// A fake device that knows the kernels of steps.cl.
fake::Device make_fake(const fake::Options& options);

/// A manager with the kernels of the model's programs.
struct Rig {
  explicit Rig(const Config& config);
  Rig(std::vector<fake::Device> devices, const detail::Settings& settings);

  /// Runs a program and judges it. Returns what was wrong, if anything. Ends the process, with
  /// the pending tasks on standard error, if the program hangs.
  std::string check(const Program& program, Faults faults = Faults::none);

  std::vector<fake::Device> fakes;
  TaskManager manager;
  Kernel blend, stencil, total;

 private:
  void register_kernels();
};

}  // namespace ceria::model
