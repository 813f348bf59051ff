#pragma once

#include "tests/model/program.hpp"
#include "tests/support/fake_device.hpp"

#include <ceria/ceria.hpp>

namespace ceria::model {

/// A fake device that knows the kernels of steps.cl.
fake::Device make_fake(const fake::Options& options);

/// A manager with the kernels of the model's programs.
struct Rig {
  struct Kernels {
    Kernel blend, stencil, total, count_down;
  };

  /// With a `file`, the workers run its code, unless a step is to throw.
  explicit Rig(const Config& config, const std::string& file = "");
  Rig(std::vector<fake::Device> devices, const detail::Settings& settings);

  /// Runs a program and judges it. Returns what was wrong, if anything. Ends the process, with
  /// the pending tasks on standard error, if the program hangs.
  std::string check(const Program& program, Faults faults = Faults::none);

  [[nodiscard]] const Kernels& kernels_for(const Step& step) const {
    return compiled.blend && step.form.doom == 0 ? compiled : kernels;
  }

  std::vector<fake::Device> fakes;
  TaskManager manager;
  Kernels kernels, compiled;

 private:
  void register_kernels();
};

}  // namespace ceria::model
