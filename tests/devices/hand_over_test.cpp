#include "tests/runtime/support.hpp"
#include "tests/support/fake_device.hpp"

#include <ceria/cuda.hpp>
#include <ceria/detail/interpreter.hpp>

#include <cfenv>
#include <future>

namespace ceria::test {
namespace {

struct HandOver : testing::Test {
  /// A device task that copies one element.
  Task copy_on_device(const Buffer<int>& from, const Buffer<int>& to) {
    return manager.spawn(cuda_call([](CudaContext& context, const int* source, int* target) {
                           fake::Device::enqueue(context.stream, [=] { *target = *source; });
                         }),
                         in(from), out(to));
  }

  fake::Device device{{.api = Api::cuda}};
  std::shared_ptr<std::byte> memory = device.allocate_foreign(sizeof(int));
  int* own = ::new (memory.get()) int(1);
  TaskManager manager = fake::make_manager({device});
  Buffer<int> result = manager.allocate<int>(1);
};

TEST_F(HandOver, AGrandchildLeavesNoCopyOfWhatItsGrandparentWrites) {
  const auto cell = manager.allocate<int>(1);
  manager.spawn(
      [&](Ints value) {
        value[0] = 1;
        manager.spawn([&](ConstInts) { copy_on_device(cell, result); }, in(cell)).wait();
        value[0] = 2;
      },
      inout(cell));
  manager.wait();
  copy_on_device(cell, result);
  EXPECT_EQ(result.read()[0], 2);
}

TEST_F(HandOver, AChildOfAReplayedTaskLeavesNoCopyOfWhatTheReplayerWrites) {
  const auto cell = manager.allocate<int>(1);
  const Graph reads = manager.record(
      [&] { manager.spawn([&](ConstInts) { copy_on_device(cell, result); }, in(cell)); });
  manager.spawn(
      [&](Ints value) {
        value[0] = 1;
        reads.replay().wait();
        value[0] = 2;
      },
      inout(cell));
  manager.wait();
  EXPECT_EQ(result.read()[0], 1);
  copy_on_device(cell, result);
  EXPECT_EQ(result.read()[0], 2);
}

// Tasks are ordered by that address.
TEST_F(HandOver, ThreadsThatWrapTheSameMemoryAtOnceGetOneStandIn) {
  for (int round = 0; round < 200; ++round) {
    std::atomic<int> arrived{0};
    const auto wrap = [&] {
      for (++arrived; arrived < 2;) {
      }
      return wrap_cuda(manager, own, 1);
    };
    auto other = std::async(std::launch::async, wrap);
    const Buffer<int> mine = wrap();
    ASSERT_EQ(detail::BufferAccess::data(mine), detail::BufferAccess::data(other.get()));
  }
}

TEST_F(HandOver, ANativeCallGetsAPointerForEachBufferOfAList) {
  std::vector<Buffer<int>> terms;
  for (const int value : {1, 20, 300}) {
    terms.emplace_back(manager.allocate<int>(1)).write()[0] = value;
  }
  const auto add_up = [](CudaContext& context, std::span<const int* const> sources, int* target) {
    fake::Device::enqueue(context.stream,
                          [all = std::vector(sources.begin(), sources.end()), target] {
                            *target = 0;
                            for (const int* source : all) {
                              *target += *source;
                            }
                          });
  };
  manager.spawn(cuda_call(add_up), in(terms), out(result));
  EXPECT_EQ(result.read()[0], 321);
}

TEST_F(HandOver, AChildDuringWaitSeesItsParentsWrites) {
  const auto cell = wrap_cuda(manager, own, 1);
  manager.spawn(
      [&](Ints value) {
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
        value[0] = 5;
        manager.spawn([](Ints same) { ++same[0]; }, inout(cell));
      },
      inout(cell));
  manager.wait();
  EXPECT_EQ(*own, 6);
}

TEST_F(HandOver, AReleaseInsideATaskKeepsItsWrites) {
  const auto cell = wrap_cuda(manager, own, 1);
  manager.spawn(
      [&](Ints value) {
        cell.release();
        value[0] = 5;
      },
      inout(cell));
  manager.wait();
  EXPECT_EQ(*own, 5);
}

TEST_F(HandOver, ReleasingSpoiledDeviceMemoryThrowsOnce) {
  const auto cell = wrap_cuda(manager, own, 1);
  manager.spawn([](Ints) { throw Boom(); }, inout(cell));
  EXPECT_THROW(cell.release(), Boom);
  *own = 9;
  EXPECT_EQ(cell.read()[0], 9);
  EXPECT_NO_THROW(manager.wait());
}

TEST_F(HandOver, TemporaryHandlesToDeviceMemoryKeepTheOrder) {
  const auto slow_increment = [](Ints value) {
    const int before = value[0];
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    value[0] = before + 1;
  };
  Task last;
  for (int turn = 0; turn < 4; ++turn) {
    last = manager.spawn(slow_increment, inout(wrap_cuda(manager, own, 1)));
  }
  last.wait();
  EXPECT_EQ(*own, 5);
  manager.spawn(slow_increment, inout(wrap_cuda(manager, own, 1))).wait();
  EXPECT_EQ(*own, 6);
}

TEST_F(HandOver, AnAllocationThatIsKeptOnADeviceIsSharedWithTheProgram) {
  auto cell = manager.allocate<int>(1);
  const Graph fetch = manager.record([&] { copy_on_device(cell, result); });
  copy_on_device(wrap_cuda(manager, own, 1), cell);
  fetch.replay();
  auto* const shared = static_cast<int*>(detail::keep_on_device(cell.as<std::byte>(), "cuda:0"));
  cell.release();
  EXPECT_EQ(*shared, 1);
  EXPECT_EQ(manager.stats().bytes_downloaded, 0);

  *shared = 2;
  fetch.replay();
  EXPECT_EQ(result.read()[0], 2);
  manager.spawn([](Ints value) { ++value[0]; }, inout(cell));
  manager.spawn([](Ints value) { value[0] *= 10; }, inout(wrap_cuda(manager, shared, 1)));
  manager.wait();
  EXPECT_EQ(*shared, 30);
}

TEST_F(HandOver, AnAllocationThatIsKeptOnADeviceStartsAtZeroAndIsFreed) {
  const std::size_t before = device.counts().memory;
  auto cell = manager.allocate<int>(1);
  const auto* shared = static_cast<int*>(detail::keep_on_device(cell.as<std::byte>(), "cuda:0"));
  manager.wait();
  EXPECT_EQ(*shared, 0);
  cell = {};
  manager.wait();
  EXPECT_EQ(device.counts().memory, before);
}

TEST_F(HandOver, ACountWhoseBytesOverflowIsRefused) {
  EXPECT_TRUE(fails(ErrorCode::invalid_argument, {"wrap_cuda", "4611686018427387905 elements"},
                    [&] { wrap_cuda(manager, own, (std::size_t{1} << 62) + 1); }));
}

TEST_F(HandOver, ANativeCallRunsInItsSubmittersRoundingMode) {
  int seen = 0;
  for (const int mode : {FE_UPWARD, FE_DOWNWARD, FE_TONEAREST}) {
    std::fesetround(mode);
    manager.spawn(cuda_call([&](CudaContext&) { seen = std::fegetround(); })).wait();
    EXPECT_EQ(seen, mode);
  }
}

TEST_F(HandOver, ANativeCallMayOwnABorrow) {
  std::vector<int> values(1);
  auto borrowed = std::make_shared<Buffer<int>>(manager.borrow(values));
  const std::weak_ptr<Buffer<int>> watch = borrowed;
  const Buffer<int> cell = *borrowed;
  manager.spawn(cuda_call([owned = std::move(borrowed)](CudaContext& context, int* target) {
                  fake::Device::enqueue(context.stream, [=] { *target = 4; });
                }),
                out(cell));
  manager.wait();
  EXPECT_TRUE(watch.expired());
  EXPECT_EQ(values[0], 4);
}

TEST_F(HandOver, AFailedAddKeepsNothingOfTheFunction) {
  // The device's failures hide, until the third build, that the source has no such kernel.
  const fake::Device other;
  TaskManager second = fake::make_manager({other});
  other.fail(fake::Op::build, 1, 2);
  Kernel member = second.register_source("// none", "absent").with({{"N", 1}});
  const auto token = std::make_shared<int>();
  EXPECT_TRUE(fails(ErrorCode::not_found, {"absent"}, [&] { member.add([token](Ints) {}); }));
  EXPECT_EQ(token.use_count(), 1);
}

}  // namespace
}  // namespace ceria::test
