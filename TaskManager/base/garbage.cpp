#include "TaskManager/base/garbage.hpp"

#include "TaskManager/base/device_thread.hpp"

#include <atomic>

namespace ceria::detail {
namespace {
constinit std::atomic<Garbage*> newest_garbage{nullptr};
}

void add_garbage(Garbage* garbage) noexcept {
  while (!newest_garbage.compare_exchange_weak(garbage->next, garbage)) {
  }
}

void collect_garbage() noexcept {
  while (newest_garbage.load(std::memory_order_relaxed) != nullptr && device_thread_of == nullptr) {
    for (Garbage* garbage = newest_garbage.exchange(nullptr); garbage != nullptr;) {
      delete std::exchange(garbage, garbage->next);
    }
  }
}

}  // namespace ceria::detail
