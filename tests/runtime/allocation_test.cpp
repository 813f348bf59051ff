#include "tests/runtime/heap.hpp"
#include "tests/runtime/support.hpp"

namespace ceria::test {
namespace {

void add_three(ConstInts first, ConstInts second, ConstInts third, Ints total) {
  total[0] += first[0] + second[0] + third[0] + 1;
}

/// The allocations of any thread in the best of some passes of `step`. One may be disturbed: a wait
/// that takes long, and the thread that watches the workers, do allocate.
template <class Step>
std::size_t warm_allocations(Step step) {
  std::size_t least = SIZE_MAX;
  for (int pass = 0; pass < 10; ++pass) {
    const std::size_t before = heap::allocations;
    for (int turn = 0; turn < 600; ++turn) {
      step();
    }
    least = std::min(least, heap::allocations - before);
  }
  return least;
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
  EXPECT_GE(warm_allocations([&] { manager.allocate<int>(1); }), 600U);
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
