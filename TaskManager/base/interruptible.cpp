#include "TaskManager/base/device_thread.hpp"

#include <ceria/detail/interpreter.hpp>

#include <utility>

namespace ceria::detail {
namespace {
CERIA_OWN_TLS constinit thread_local const std::function<void()>* own_poll = nullptr;
}

Interruptible::Interruptible(const std::function<void()>* poll) noexcept
    : outer_(std::exchange(own_poll, poll)) {}

Interruptible::~Interruptible() { own_poll = outer_; }

bool Interruptible::poll() {
  const Interruptible hidden(nullptr);  // it may call Ceria itself
  if (hidden.outer_ != nullptr) {
    (*hidden.outer_)();
  }
  return hidden.outer_ != nullptr;
}

}  // namespace ceria::detail
