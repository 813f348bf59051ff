// The algorithms as tasks: recorded, nested, from several threads, and after a failure.
#include "tests/algorithms/pipeline.hpp"

#include <future>
#include <stdexcept>
#include <thread>

namespace ceria::test {
namespace {

class AlgorithmTasks : public OnProcessor {
 protected:
  static constexpr std::size_t length = 180'000;

  void spoil(const Buffer<std::uint32_t>& buffer) {
    machine->spawn([](std::span<std::uint32_t>) { throw std::range_error("no input"); },
                   out(buffer.slice(buffer.size() - 1, 1)));
  }
};
CERIA_ON_EACH_PROCESSOR(AlgorithmTasks);

TEST_P(AlgorithmTasks, AreReplayedOnNewInput) {
  for (const std::size_t size : {std::size_t{0}, std::size_t{100}, length}) {
    const Pipeline pipeline(*machine, size);
    const Graph graph = machine->record([&] { pipeline.submit(target); });
    for (std::size_t round = 1; round <= 3; ++round) {
      const auto expected = pipeline.refill(round);
      graph.replay(round);
      ASSERT_TRUE(pipeline.has_kept(expected));
    }
  }
}

TEST_P(AlgorithmTasks, FeedTheNextRound) {
  std::vector<std::uint32_t> expected = random_bits<std::uint32_t>(30'000);
  const Buffer<std::uint32_t> numbers = holding(*machine, expected);
  const Graph graph = machine->record([&] {
    exclusive_scan(*machine, numbers, numbers, target);
    sort(*machine, numbers, target);
  });
  graph.replay(20);
  for (int round = 0; round < 20; ++round) {
    expected = scanned(expected);
    std::sort(expected.begin(), expected.end());
  }
  EXPECT_TRUE(holds(numbers, expected));
}

TEST_P(AlgorithmTasks, ReportSpoiledInput) {
  const auto fresh = [&] { return machine->allocate<std::uint32_t>(length); };
  const Buffer<std::uint32_t> count = machine->allocate<std::uint32_t>(1);
  const Buffer<std::uint32_t> spoiled = fresh();
  spoil(spoiled);
  const Buffer<std::uint32_t> sums = fresh();
  EXPECT_THROW(exclusive_scan(*machine, spoiled, sums, target).wait(), std::range_error);
  EXPECT_THROW(static_cast<void>(sums.read()), std::range_error);
  EXPECT_THROW(compact(*machine, spoiled, fresh(), fresh(), count, target).wait(),
               std::range_error);
  EXPECT_THROW(compact(*machine, fresh(), spoiled, fresh(), count, target).wait(),
               std::range_error);
  EXPECT_THROW(static_cast<void>(count.read()), std::range_error);
  EXPECT_THROW(sort(*machine, spoiled, target).wait(), std::range_error);
  EXPECT_THROW(sort_by_key(*machine, spoiled, fresh(), target).wait(), std::range_error);
  EXPECT_THROW(sort_by_key(*machine, fresh(), spoiled, target).wait(), std::range_error);
}

TEST_P(AlgorithmTasks, AreReplayedAfterAFailure) {
  const Pipeline pipeline(*machine, length);
  const Graph graph = machine->record([&] { pipeline.submit(target); });
  graph.replay(3);
  spoil(pipeline.keys);
  EXPECT_THROW(graph.replay(2).wait(), std::range_error);
  machine->fill(pipeline.keys, 0);
  machine->fill(pipeline.values, 0);
  const auto expected = pipeline.refill(1);
  graph.replay().wait();
  EXPECT_TRUE(pipeline.has_kept(expected));
}

TEST_P(AlgorithmTasks, DoNotWaitForTheirInput) {
  const Pipeline pipeline(*machine, length);
  const auto expected = pipeline.refill(1);
  std::promise<void> gate;
  machine->spawn_io([open = gate.get_future()](std::span<std::uint32_t>) { open.wait(); },
                    inout(pipeline.keys));
  const Task task = pipeline.submit(target);
  EXPECT_FALSE(task.done());
  gate.set_value();
  task.wait();
  EXPECT_EQ(machine->describe_pending().find("ceria::"), std::string::npos);
  EXPECT_TRUE(pipeline.has_kept(expected));
}

TEST_P(AlgorithmTasks, MayBeChildren) {
  const Pipeline pipeline(*machine, length);
  const auto expected = pipeline.refill(1);
  machine->spawn([&](std::span<std::uint32_t>) { pipeline.submit(target).wait(); },
                 inout(pipeline.count));
  EXPECT_TRUE(pipeline.has_kept(expected));
}

TEST_P(AlgorithmTasks, ComeFromSeveralThreads) {
  std::array<std::jthread, 3> threads;
  for (std::size_t index = 0; index < threads.size(); ++index) {
    threads.at(index) = std::jthread([this, index] {
      const Pipeline pipeline(*machine, 20'000);
      const auto expected = pipeline.refill(index);
      pipeline.submit(target);
      EXPECT_TRUE(pipeline.has_kept(expected));
    });
  }
}

}  // namespace
}  // namespace ceria::test
