#pragma once

#include <array>
#include <csignal>

namespace ceria::detail::opencl {

/// A driver for the CPU installs its own and LLVM's signal handlers for the whole process, when it
/// starts or first compiles: a division by zero in the host program then goes unnoticed. At its end
/// this puts the program's handlers back. Those that another thread has set meanwhile stay.
class SignalHandlersKept {
 public:
  SignalHandlersKept();
  SignalHandlersKept(const SignalHandlersKept&) = delete;
  SignalHandlersKept& operator=(const SignalHandlersKept&) = delete;
  ~SignalHandlersKept();

 private:
  static constexpr int standard_signals = 32;

  std::array<struct sigaction, standard_signals> before_{};
};

}  // namespace ceria::detail::opencl
