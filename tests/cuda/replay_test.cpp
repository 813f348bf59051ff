// Recordings that become CUDA graphs.

#include "tests/cuda/support.hpp"

#include <algorithm>

namespace ceria::test {
namespace {

/// A recording of `x = -(x + amount)` and then `x = -x`, ten times over.
struct Recorded {
  static constexpr std::size_t count = 1 << 20;

  explicit Recorded(const Config& config) : manager(config) {}

  void expect_added(int total) {
    const auto view = buffer.read();
    EXPECT_TRUE(std::ranges::equal(view, counting(count, total))) << view[0] << ", not " << total;
  }

  std::vector<int> values = counting(count);
  TaskManager manager;
  Kernel add = manager.register_task("kernels/basic.cu", "add");
  Kernel negate = manager.register_task("kernels/basic.cu", "negate");
  Buffer<int> buffer = manager.wrap(values);
  Param<int> amount{1};
  Graph graph = manager.record([this] {
    for (int step = 0; step < 10; ++step) {
      manager.iterate(add, count, inout(buffer), amount, count);
      manager.iterate(negate, count, inout(buffer), count);
      manager.iterate(negate, count, inout(buffer), count);
    }
  });
};

TEST_F(CudaGpu, EachReplayReadsItsOwnParam) {
  Recorded recorded(on_cuda());
  recorded.expect_added(0);
  for (const int amount : {1, 1, 20, 300}) {
    recorded.amount.set(amount);
    recorded.graph.replay(3);
  }
  recorded.amount.set(-1);
  recorded.expect_added(30 * 322);
  EXPECT_EQ(recorded.manager.stats().device_tasks, 4U * 3 * 30);
}

// All blocks share the cache lines of `counts`, and the next kernel starts while they write them.
TEST_F(CudaGpu, AKernelThatStartsEarlySeesAllThatTheOneBeforeWrote) {
  const std::string text = R"(
    kernel void bump(global int* counts, uint n) { ++counts[get_global_id(0) * 1021 % n]; }
    kernel void collect(global const int* restrict counts, global int* restrict sums, uint n) {
      sums[get_global_id(0)] += counts[get_global_id(0) * 37 % n];
    })";
  TaskManager manager(on_cuda());
  const auto task = [&](const char* entry) {
    return manager.create_task(manager.register_source(text, entry)).on(Target::device);
  };
  auto bump = task("bump");
  auto collect = task("collect");
  constexpr int rounds = 5000;
  for (const auto& [size, readers] : {std::pair(4096U, 4096U), {65536, 65536}, {4096, 1 << 18}}) {
    const auto counts = manager.allocate<int>(size);
    const auto sums = manager.allocate<int>(readers);
    const Graph round = manager.record([&, n = size] {
      bump.iterate(n, counts, n);
      collect.iterate(sums.size(), counts, sums, n);
    });
    round.replay(rounds);
    EXPECT_EQ(std::ranges::count(sums.read(), rounds * (rounds + 1) / 2), readers) << size;
  }
}

TEST_F(CudaGpu, ReplaySeesDataThatChangedOrWasHandedBack) {
  Recorded recorded(on_cuda());
  recorded.graph.replay();
  std::ranges::copy(counting(Recorded::count, 100), recorded.buffer.write().begin());
  recorded.graph.replay();
  recorded.manager.wait();
  EXPECT_EQ(recorded.values, counting(Recorded::count, 110));

  std::ranges::copy(counting(Recorded::count, 500), recorded.values.begin());
  recorded.graph.replay(2);
  recorded.expect_added(520);
}

TEST_F(CudaGpu, ReplayFindsDataThatWasEvicted) {
  Config config = on_cuda();
  config.device_memory = 10 << 20;
  Recorded recorded(config);
  TaskManager& manager = recorded.manager;
  std::vector<Buffer<int>> others;
  for (int round = 0; round < 3; ++round) {
    recorded.graph.replay().wait();
    for (int i = 0; i < 3; ++i) {
      others.push_back(manager.allocate<int>(Recorded::count));
      manager.iterate(recorded.add, Recorded::count, inout(others.back()), 7, Recorded::count)
          .wait();
    }
  }
  recorded.expect_added(30);
  for (const Buffer<int>& other : others) {
    EXPECT_EQ(std::ranges::count(other.read(), 7), std::ptrdiff_t{Recorded::count});
  }
  EXPECT_GT(manager.stats().evictions, 0U);
}

TEST_F(CudaGpu, ReplayKeepsFillsAndCopiesInOrderWithKernels) {
  constexpr std::size_t count = 1000;
  TaskManager manager{on_cuda()};
  const Kernel add = manager.register_task("kernels/basic.cu", "add");
  const auto a = manager.allocate<int>(count);
  const auto b = manager.allocate<int>(count);
  Param<int> amount{0};
  const Graph graph = manager.record([&] {
    manager.iterate(add, count, inout(a), amount, count);
    manager.copy(a, b);
    manager.fill(a, -1);
    manager.iterate(add, count, inout(b), 1, count);
    manager.copy(b, a);
  });
  for (const int next : {10, 200}) {
    amount.set(next);
    graph.replay(50).wait();
  }
  EXPECT_EQ(std::ranges::count(a.read(), 50 * 212), std::ptrdiff_t{count});
}

TEST_F(CudaGpu, ReplayMixesKernelsAndCpuTasks) {
  TaskManager manager{on_cuda()};
  const Kernel add = manager.register_task("kernels/basic.cu", "add");
  const auto value = manager.allocate<int>(1);
  const Graph graph = manager.record([&] {
    manager.iterate(add, 1, inout(value), 1, 1);
    manager.iterate(add, 1, inout(value), 2, 1);
    manager.spawn([](std::span<int> v) { v[0] *= 2; }, inout(value));
  });
  graph.replay(3);
  EXPECT_EQ(value.read()[0], 42);
}

}  // namespace
}  // namespace ceria::test
