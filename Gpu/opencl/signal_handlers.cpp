#include "Gpu/opencl/signal_handlers.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <string_view>
#include <utility>

namespace ceria::detail::opencl {
namespace {

bool belongs_to_driver(void* handler) {
  // How the files' names start. The last three are Intel's, which have an LLVM inside.
  static constexpr std::array libraries{"libpocl", "libLLVM", "libintelocl", "libcommon_clang",
                                        "libopencl-clang"};
  Dl_info owner{};
  if (dladdr(handler, &owner) == 0 || owner.dli_fname == nullptr) {
    return false;
  }
  const std::string_view path = owner.dli_fname;
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return std::ranges::any_of(libraries, [&](const char* start) { return name.starts_with(start); });
}

}  // namespace

SignalHandlersKept::SignalHandlersKept() {
  for (int signal = 1; signal < standard_signals; ++signal) {
    sigaction(signal, nullptr, &before_[signal]);
  }
}

SignalHandlersKept::~SignalHandlersKept() {
  const bool wants_pocl_handler = secure_getenv("POCL_SIGFPE_HANDLER") != nullptr;
  std::pair<void*, bool> last{};  // one handler takes many signals, and a look-up is slow
  for (int signal = 1; signal < standard_signals; ++signal) {
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler == before_[signal].sa_handler) {
      continue;
    }
    if (auto* const handler = reinterpret_cast<void*>(action.sa_handler); handler != last.first) {
      last = {handler, belongs_to_driver(handler)};
    }
    if (last.second && !(signal == SIGFPE && wants_pocl_handler)) {
      sigaction(signal, &before_[signal], nullptr);
    }
  }
}

}  // namespace ceria::detail::opencl
