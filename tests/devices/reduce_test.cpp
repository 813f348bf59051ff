#include "TaskManager/kernel/implementations.hpp"
#include "tests/runtime/support.hpp"
#include "tests/support/fake_device.hpp"
#include "tests/support/stand_in.hpp"

#include <cmath>
#include <limits>

namespace ceria::test {
namespace {

/// Steps that each add the sum of all values to every value.
struct Feedback {
  static constexpr std::size_t size = 64;

  Feedback(TaskManager& owner, Kernel adder, Kernel spreader)
      : manager(owner), add_up(std::move(adder)), spread(std::move(spreader)) {
    std::ranges::copy(expected, values.write().begin());
  }

  /// The total starts each step at `first`, or else where the last step left it.
  void step(std::optional<int> first, Target spread_on = Target::device) {
    if (first) {
      manager.fill(total, *first);
    }
    manager.create_task(add_up)
        .on(Target::device)
        .iterate(size, split(in(values)), reduce(total, sum));
    manager.create_task(spread).on(spread_on).iterate(size, in(total), inout(values));
  }

  void expect_steps(int steps, std::optional<int> first) {
    for (; steps > 0; --steps) {
      expected_total =
          std::accumulate(expected.begin(), expected.end(), first.value_or(expected_total));
      for (int& value : expected) {
        value = (value + expected_total) % 1009;
      }
    }
    EXPECT_EQ(contents(values), expected);
    EXPECT_EQ(total.read()[0], expected_total);
  }

  TaskManager& manager;
  Kernel add_up;
  Kernel spread;
  Buffer<int> values = manager.allocate<int>(size);
  Buffer<int> total = manager.allocate<int>(1);
  std::vector<int> expected = counting(size);
  int expected_total = 0;
};

const std::array<std::optional<int>, 3> first_totals{0, 5, std::nullopt};

/// On the first device of an API.
class DeviceReduction : public testing::TestWithParam<Api> {
 protected:
  void SetUp() override {
    const std::vector<DeviceInfo> all = devices();
    const auto device = std::ranges::find(all, GetParam(), &DeviceInfo::api);
    if (device == all.end()) {
      GTEST_SKIP() << "no such device";
    }
    manager.emplace(Config{.cpu_workers = 2, .devices = device->id});
    stand_in_for_gpus(*manager);
  }

  Kernel load(const char* entry) {
    return manager->register_task(GetParam() == Api::cuda ? "reductions.cu" : "reductions.cl",
                                  entry);
  }

  std::uint64_t downloaded() { return manager->stats().bytes_downloaded; }

  /// Reduces twice into the middle of a buffer, where a kernel's argument could not start.
  template <class T>
  void expect_combined() {
    using Limits = std::numeric_limits<T>;
    const std::vector<T> parts{3, static_cast<T>(-4), Limits::max() / 4};
    const std::vector<T> before{9, 5, 2, Limits::lowest(), 9};
    for (const Reduction reduction : {sum, minimum, maximum}) {
      std::array<std::vector<T>, 2> results{before, before};
      const auto put_bytes = [](Block block, std::span<const T> from, std::span<T> to) {
        std::memcpy(to.data(), from.data(), block.begin[0] == 0 ? from.size_bytes() : 0);
      };
      const auto from = in(manager->wrap(parts));
      const auto all = manager->wrap(results[0]);
      const Graph graph = manager->record([&] {
        manager->create_task(put)
            .on(Target::device)
            .iterate(parts.size() * sizeof(T), from, reduce(all.slice(1, 3), reduction));
        manager->create_task(put)
            .on(Target::device)
            .iterate(all.size_bytes(), in(all), out(manager->allocate<T>(all.size())));
      });
      const std::uint64_t earlier = downloaded();
      graph.replay(2).wait();
      EXPECT_EQ(downloaded(), earlier);
      for (int round = 0; round < 2; ++round) {
        manager->iterate(put_bytes, 1, from,
                         reduce(manager->wrap(results[1]).slice(1, 3), reduction));
      }
      manager->wait();
      EXPECT_EQ(results[0], results[1]) << typeid(T).name() << static_cast<int>(reduction);
    }
  }

  template <class... T>
  void expect_all_combined() {
    put = load("put");
    (expect_combined<T>(), ...);
  }

  std::optional<TaskManager> manager;
  Kernel put;
};

TEST_P(DeviceReduction, StaysOnTheDeviceOnceItsBufferIsThere) {
  for (const std::optional<int> first : first_totals) {
    Feedback loop(*manager, load("add_up"), load("spread"));
    loop.step(first);
    manager->wait();
    const std::uint64_t earlier = downloaded();
    for (int step = 0; step < 30; ++step) {
      loop.step(first);
    }
    manager->wait();
    EXPECT_EQ(downloaded(), earlier);
    loop.expect_steps(31, first);
  }
}

TEST_P(DeviceReduction, StaysOnTheDeviceInAReplay) {
  for (const std::optional<int> first : first_totals) {
    Feedback loop(*manager, load("add_up"), load("spread"));
    const Graph step = manager->record([&] { loop.step(first); });
    const std::uint64_t earlier = downloaded();
    step.replay(101);
    manager->record([&] { step.replay(3); }).replay(2).wait();
    EXPECT_EQ(downloaded(), earlier);
    loop.expect_steps(107, first);
  }
}

TEST_P(DeviceReduction, CombinesEveryTypeAsTheHostDoes) {
  expect_all_combined<char, std::int8_t, std::uint8_t, std::int16_t, std::uint16_t, int, unsigned,
                      std::int64_t, std::uint64_t, float, double>();
}

TEST_P(DeviceReduction, TheKernelHeaderTakesGroupsOfAnyShape) {
  const Kernel survey = load("survey");
  // NVIDIA's OpenCL stops at 256.
  const bool wide = GetParam() == Api::cuda || manager->devices()[0].type == DeviceType::cpu;
  for (const Range group : {Range{1, 1}, Range{15, 3}, Range{wide ? 100 : 75, 3}}) {
    std::vector<int> values = counting(300 * 60);
    values[4321] = -7;
    values[0] = 2;
    std::vector<double> sums{0.5, 0};
    std::array<std::int64_t, 1> least{0};
    std::array<float, 1> greatest{-100};
    manager->create_task(survey).group_size(group).iterate(
        Range{300, 60}, in(manager->wrap(values)), reduce(manager->wrap(sums), sum),
        reduce(manager->wrap(least), minimum), reduce(manager->wrap(greatest), maximum));
    manager->wait();
    EXPECT_EQ(sums, (std::vector{std::accumulate(values.begin(), values.end(), 2.0) / 4, 18000.0}));
    EXPECT_EQ(least[0], -7 * (std::int64_t{1} << 32));
    EXPECT_EQ(greatest[0], -2);
  }
}

TEST_P(DeviceReduction, TheKernelHeaderPassesOverANaNWhereverItLies) {
  const Kernel extremes = load("extremes");
  for (const std::size_t place : {0, 1, 2, 32, 63}) {
    std::vector<float> values(128, 1);
    values[place] = NAN;
    values[35] = -3;
    values[39] = 8;
    std::array<float, 1> least{0};
    std::array<float, 1> greatest{0};
    manager->create_task(extremes).group_size(64).iterate(values.size(), in(manager->wrap(values)),
                                                          reduce(manager->wrap(least), minimum),
                                                          reduce(manager->wrap(greatest), maximum));
    manager->wait();
    EXPECT_EQ(least[0], -3) << place;
    EXPECT_EQ(greatest[0], 8) << place;
  }
}

TEST_P(DeviceReduction, ACopyThatHoldsANaNPassesItOnWhoeverCombines) {
  put = load("put");
  const auto nan = manager->allocate<float>(1);
  const auto total = manager->allocate<float>(1);
  nan.write()[0] = NAN;
  for (const Reduction reduction : {minimum, maximum}) {
    for (const float first : {INFINITY, -INFINITY, 1.F}) {
      const auto step = [&] {
        manager->fill(total, first);
        manager->create_task(put)
            .on(Target::device)
            .iterate(sizeof(float), in(nan), reduce(total, reduction));
      };
      total.write()[0] = 0;
      step();
      EXPECT_TRUE(std::isnan(total.read()[0])) << "submitted, from " << first;
      manager->record(step).replay(1);
      EXPECT_TRUE(std::isnan(total.read()[0])) << "replayed, from " << first;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Devices, DeviceReduction, testing::Values(Api::opencl, Api::cuda),
                         [](const auto& api) {
                           return api.param == Api::cuda ? "cuda" : "opencl";
                         });

void spread_total(ConstInts total, Ints values) {
  for (int& value : values) {
    value = (value + total[0]) % 1009;
  }
}

class FakeReduction : public testing::Test {
 protected:
  static fake::Device make_device() {
    fake::Device made({.api = Api::cuda});
    const std::vector parameters{fake::buffer<const int>(), fake::buffer<int>()};
    made.add_kernel("add_up", parameters, [](const fake::Call& call) {
      const ConstInts values = call.buffer<int>(0);
      call.buffer<int>(1)[0] += std::accumulate(values.begin(), values.end(), 0);
    });
    made.add_kernel("spread", parameters, [](const fake::Call& call) {
      spread_total(call.buffer<int>(0), call.buffer<int>(1));
    });
    return made;
  }

  Kernel load(const char* entry) { return manager.register_source("", entry, {.api = Api::cuda}); }

  fake::Device device = make_device();
  TaskManager manager = fake::make_manager({device});
  Feedback loop{manager, load("add_up"), load("spread")};
};

TEST_F(FakeReduction, AfterAFillWithTheIdentityAReplayNeedsNoCombining) {
  const fake::Counts before = device.counts();
  manager.record([&] { loop.step(0); }).replay(10).wait();
  const fake::Counts after = device.counts();
  EXPECT_EQ(after.graph_launches, 1U);
  EXPECT_EQ(after[fake::Op::launch] - before[fake::Op::launch], 2U * 10 + 1);
  EXPECT_EQ(after[fake::Op::build], before[fake::Op::build]);
  loop.expect_steps(10, 0);
}

TEST_F(FakeReduction, SubmittedStepsGatherOnOneQueue) {
  constexpr int steps = 40;
  // Its fills are ready at once, and so begin on another queue.
  Feedback other{manager, loop.add_up, loop.spread};
  other.values = loop.values;
  other.step(0);
  loop.step(0);
  manager.wait();
  const std::vector<std::size_t> before = device.queue_use(fake::Op::launch);
  const std::vector<std::size_t> fills_before = device.queue_use(fake::Op::fill);
  const std::uint64_t tasks = manager.stats().device_tasks;
  device.hold();
  for (int step = 0; step < steps; ++step) {
    (step % 2 == 0 ? other : loop).step(0);
  }
  EXPECT_TRUE(comes_true([&] {
    return manager.stats().device_tasks == tasks + std::uint64_t{3} * steps;
  })) << manager.stats().device_tasks - tasks;
  device.resume();
  loop.expect_steps(2 + steps, 0);
  std::size_t busiest = 0;
  for (std::size_t queue = 0; queue < before.size(); ++queue) {
    busiest = std::max(busiest, device.queue_use(fake::Op::launch)[queue] - before[queue] +
                                    device.queue_use(fake::Op::fill)[queue] - fills_before[queue]);
  }
  // Each step is a fill, two kernels and the combining.
  EXPECT_GE(busiest, 4U * (steps - 2));
}

TEST_F(FakeReduction, ASmallResultComesHomeOnTheQueueThatMadeIt) {
  const auto downloads_on_their_own_queue = [&](const Buffer<int>& result) {
    const std::size_t before = device.queue_use(fake::Op::download).back();
    manager.create_task(loop.spread)
        .on(Target::device)
        .iterate(result.size(), in(loop.total), inout(result));
    EXPECT_EQ(result.read().size(), result.size());
    return device.queue_use(fake::Op::download).back() - before;
  };
  EXPECT_EQ(downloads_on_their_own_queue(manager.allocate<int>(1)), 0U);
  EXPECT_EQ(downloads_on_their_own_queue(manager.allocate<int>(4096)), 1U);
}

TEST_F(FakeReduction, ATinyTaskBetweenTwoOnTheDeviceJoinsThem) {
  constexpr int steps = 400;
  loop.spread.add([](Block /*all*/, ConstInts total, Ints values) { spread_total(total, values); });
  const auto step = [&] {
    manager.fill(loop.total, 0);
    manager.create_task(loop.add_up)
        .on(Target::device)
        .iterate(Feedback::size, in(loop.values), reduce(loop.total, sum));
    manager.spawn(loop.spread, in(loop.total), inout(loop.values));
  };
  for (int turn = 0; turn < steps; ++turn) {
    step();
  }
  loop.expect_steps(steps, 0);
  EXPECT_LT(manager.stats().cpu_tasks, steps / 4);
}

TEST_F(FakeReduction, AFillAcrossUnalignedSlicesLeavesTheKernelsInOneBatch) {
  const auto both = manager.allocate<int>(2);
  const Graph steps = manager.record([&] {
    manager.fill(both, 3);
    manager.iterate(loop.spread, Feedback::size, in(both.slice(0, 1)), inout(loop.values));
    manager.iterate(loop.spread, Feedback::size, in(both.slice(1, 1)), inout(loop.values));
  });
  steps.replay(4).wait();
  EXPECT_EQ(device.counts().graph_launches, 4U);
  EXPECT_EQ(loop.values.read()[1], 25);
}

TEST_F(FakeReduction, AParentThatDeclaresAGraphsBuffersReplaysItInItsOwnPlace) {
  const Graph step = manager.record([&] { loop.step(5); });
  Gate gate;
  manager.spawn([&](Ints, Ints) { gate.pass(), step.replay(2); }, inout(loop.values),
                inout(loop.total));
  step.replay(3);
  gate.open();
  EXPECT_NO_THROW(manager.wait());
  loop.expect_steps(5, 5);
}

TEST_F(FakeReduction, AWaitForBetweenTwoBatchesSkipsOnlyForItsOwnTask) {
  const auto spoiled = manager.allocate<int>(1);
  const auto lost = manager.allocate<int>(Feedback::size);
  const auto pair = manager.allocate<int>(2);
  manager.spawn([](Ints) { throw Boom(); }, out(spoiled));
  EXPECT_THROW(manager.wait(), Boom);
  const auto spread = [&](const Buffer<int>& from, const Buffer<int>& to, const Task& after = {}) {
    return manager.create_task(loop.spread)
        .wait_for(after)
        .iterate(Feedback::size, in(from), inout(to));
  };
  const Graph steps = manager.record([&] {
    spread(spoiled, lost);
    const Task sound = spread(loop.total, loop.values);
    manager.fill(pair, 3);  // it joins unaligned slices, and so parts the batches
    spread(pair.slice(0, 1), loop.values, sound);
    spread(pair.slice(1, 1), loop.values);
  });
  EXPECT_THROW(steps.replay(1).wait(), Boom);
  EXPECT_EQ(loop.values.read()[1], 7);
}

TEST_F(FakeReduction, TheHostCombinesIfTheDeviceCannot) {
  device.fail(fake::Op::build, 1, SIZE_MAX);
  for (int step = 0; step < 5; ++step) {
    loop.step(5);
    manager.wait();
  }
  manager.record([&] { loop.step(5); }).replay(5);
  loop.expect_steps(10, 5);
  EXPECT_EQ(device.counts().injected, 1U);
}

TEST_F(FakeReduction, ABufferThatIsSpoiledMeanwhileStaysSpoiled) {
  loop.step(0);
  manager.wait();
  Gate gate;
  const Task late = manager.spawn([&] { gate.pass(), throw Boom(); });
  manager.create_task([](Ints) {}).wait_for(late).spawn(out(loop.total));
  const std::uint64_t launches = manager.stats().device_tasks;
  const Task task =
      manager.iterate(loop.add_up, Feedback::size, in(loop.values), reduce(loop.total, sum));
  while (manager.stats().device_tasks == launches) {
    std::this_thread::yield();
  }
  gate.open();
  EXPECT_THROW(task.wait(), Boom);
  EXPECT_THROW(static_cast<void>(loop.total.read()), Boom);
}

TEST_F(FakeReduction, ALightTaskBetweenLaunchesJoinsTheirBatch) {
  loop.spread.add(spread_total);
  const Graph step = manager.record([&] { loop.step(0, Target::any); });
  // Far faster on the CPU than on the device, but for the way there and back.
  detail::KernelCost& cost = *detail::implementations_of(loop.spread, manager.core())->cost;
  for (int sample = 0; sample < 8; ++sample) {
    cost.record(detail::cpu_processor, Feedback::size, 100);
    cost.record(1, Feedback::size, 30'000);
  }
  step.replay(64).wait();
  EXPECT_EQ(manager.stats().cpu_tasks, 0U);
  EXPECT_EQ(device.counts().graph_launches, 1U);
  loop.expect_steps(64, 0);
}

}  // namespace
}  // namespace ceria::test
