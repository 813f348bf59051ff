#include "tests/runtime/heap.hpp"

#include "tests/support/fake_device.hpp"

#include <malloc.h>

#include <cstdlib>

namespace ceria::test::heap {
namespace {

std::atomic<std::int64_t> until_failure{0};
std::atomic<std::int64_t> failures{0};

void* take(std::size_t size, std::size_t alignment) {
  if (failures > 0 && fake::driver_depth == 0 && --until_failure <= 0 && failures-- > 0) {
    throw std::bad_alloc();
  }
  void* memory = nullptr;
  if (posix_memalign(&memory, std::max(alignment, sizeof(void*)), size) != 0) {
    throw std::bad_alloc();
  }
  ++allocations;
  const std::size_t now = bytes += malloc_usable_size(memory);
  for (std::size_t most = peak; most < now && !peak.compare_exchange_weak(most, now);) {
  }
  return memory;
}

void give_back(void* memory) {
  bytes -= malloc_usable_size(memory);
  std::free(memory);
}

}  // namespace

bool fail(std::int64_t nth, std::int64_t times) {
  failures = 0;
  const bool reached = until_failure.exchange(nth) <= 0;
  failures = nth != 0 ? times : 0;
  return reached;
}

}  // namespace ceria::test::heap

using ceria::test::heap::give_back;
using ceria::test::heap::take;

void* operator new(std::size_t size) { return take(size, alignof(std::max_align_t)); }
void* operator new(std::size_t size, std::align_val_t alignment) {
  return take(size, static_cast<std::size_t>(alignment));
}
void operator delete(void* memory) noexcept { give_back(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { give_back(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { give_back(memory); }
void operator delete(void* memory, std::size_t /*size*/, std::align_val_t /*alignment*/) noexcept {
  give_back(memory);
}
