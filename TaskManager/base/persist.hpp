#pragma once

#include <chrono>
#include <memory>
#include <new>
#include <thread>

namespace ceria::detail {

/// Waits for other threads to free memory, after attempt number `tries` has found none. Ends the
/// program after ten seconds of that.
inline void await_memory(int tries) noexcept {
  if (tries >= 10'000) {
    std::terminate();
  }
  std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

/// Runs a step that cannot be refused, as when a task ends, and that needs a few bytes. It is
/// repeated while the host has none, so it must have no effect unless it succeeds.
template <class Step>
decltype(auto) persist(Step step) {
  for (int tries = 0;; ++tries) {
    try {
      return step();
    } catch (const std::bad_alloc&) {
      await_memory(tries);
    }
  }
}

/// The allocator of a container that only such steps add to.
template <class T>
struct Persistent {
  using value_type = T;

  Persistent() = default;
  template <class Other>
  Persistent(const Persistent<Other>& /*other*/) {}

  T* allocate(std::size_t count) {
    return persist([count] { return std::allocator<T>().allocate(count); });
  }
  void deallocate(T* memory, std::size_t count) { std::allocator<T>().deallocate(memory, count); }
  bool operator==(const Persistent&) const = default;
};

/// A `std::vector`, `deque` or `list` that never throws for lack of memory.
template <template <class, class> class Container, class T>
using Sure = Container<T, Persistent<T>>;

}  // namespace ceria::detail
