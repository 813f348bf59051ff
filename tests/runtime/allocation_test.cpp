// Its own program, since it replaces the allocator.

#include "tests/runtime/support.hpp"

#include <cstdlib>

namespace {
std::atomic<std::size_t> allocations{0};

void* counted(std::size_t size, std::size_t alignment) {
  ++allocations;
  void* memory = std::aligned_alloc(alignment, (size / alignment + 1) * alignment);
  return memory != nullptr ? memory : throw std::bad_alloc();
}
}  // namespace

void* operator new(std::size_t size) { return counted(size, alignof(std::max_align_t)); }
void* operator new(std::size_t size, std::align_val_t alignment) {
  return counted(size, static_cast<std::size_t>(alignment));
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/, std::align_val_t /*alignment*/) noexcept {
  std::free(memory);
}

namespace ceria::test {
namespace {

void add_three(ConstInts first, ConstInts second, ConstInts third, Ints total) {
  total[0] += first[0] + second[0] + third[0] + 1;
}

/// The allocations of a third pass of `step`, by any thread.
template <class Step>
std::size_t warm_allocations(Step step) {
  std::size_t before = 0;
  for (int pass = 0; pass < 3; ++pass) {
    before = allocations;
    for (int turn = 0; turn < 2000; ++turn) {
      step();
    }
  }
  return allocations - before;
}

struct Allocations : testing::Test {
  TaskManager manager{cpu_only()};
  Buffer<int> inputs = manager.allocate<int>(3);
  Buffer<int> total = manager.allocate<int>(1);

  template <class Body>
  Task submit(const Body& body) {
    return manager.spawn(body, in(inputs.slice(0, 1)), in(inputs.slice(1, 1)),
                         in(inputs.slice(2, 1)), inout(total));
  }
};

TEST_F(Allocations, AreCounted) {
  EXPECT_GE(warm_allocations([&] { manager.allocate<int>(1); }), 2000U);
}

TEST_F(Allocations, AWarmTaskOfFourArgumentsMakesNone) {
  const Kernel kernel = manager.register_task("add_three", &add_three);
  EXPECT_EQ(warm_allocations([&] {
              submit(&add_three);
              submit(kernel).wait();
            }),
            0U);
  EXPECT_EQ(total.read()[0], 12000);
}

TEST_F(Allocations, AWarmReplayMakesNone) {
  const Graph graph = manager.record([&] { submit(&add_three), submit(&add_three); });
  EXPECT_EQ(warm_allocations([&] { graph.replay(5).wait(); }), 0U);
  EXPECT_EQ(total.read()[0], 60000);
}

}  // namespace
}  // namespace ceria::test
