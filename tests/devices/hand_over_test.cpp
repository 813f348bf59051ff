#include "tests/runtime/support.hpp"
#include "tests/support/fake_device.hpp"

#include <ceria/cuda.hpp>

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
