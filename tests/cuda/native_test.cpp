// cuda_call and wrap_cuda. The driver's table stands in for the host program's own CUDA code.

#include "Gpu/cuda/context.hpp"
#include "tests/cuda/support.hpp"

#include <ceria/cuda.hpp>
#include <cmath>
#include <stdexcept>
#include <thread>

namespace ceria::test {
namespace {

namespace cuda = detail::cuda;

const cuda::Driver& driver() { return *cuda::find_driver(); }
void ok(cuda::Result result) { cuda::check(result, "testing"); }
cuda::Address address(const void* pointer) { return reinterpret_cast<cuda::Address>(pointer); }

CUctx_st* current_context() {
  CUctx_st* context = nullptr;
  ok(driver().context_get(&context));
  return context;
}

/// Counts its own life, and notes whether a context is current at its end.
struct LibraryHandle {
  explicit LibraryHandle(std::vector<std::string>& events) : log(events) {
    log.emplace_back("made");
  }
  ~LibraryHandle() { log.emplace_back(current_context() != nullptr ? "destroyed" : "no context"); }
  std::vector<std::string>& log;
};

TEST_F(CudaGpu, ANativeCallIsOrderedLikeAKernel) {
  std::vector<std::string> log;
  std::vector<int> from = counting(1000);
  std::vector<int> to(1000);
  {
    TaskManager manager{on_cuda()};
    const Kernel add = manager.register_task("kernels/basic.cu", "add");
    const auto copy = cuda_call([&](CudaContext& context, const int* a, int* b, int count) {
      context.storage.get<LibraryHandle>(log);
      ok(driver().copy(address(b), address(a), count * sizeof(int), context.stream));
    });
    const auto a = manager.wrap(from);
    const auto b = manager.wrap(to);
    manager.iterate(add, 1000, inout(a), 1, 1000);
    manager.spawn(copy, in(a), out(b), 1000);
    manager.iterate(add, 1000, inout(b), 1, 1000);
    manager.spawn(copy, in(b), out(a), 1000);
  }
  EXPECT_EQ(from, counting(1000, 2));
  EXPECT_EQ(log, (std::vector<std::string>{"made", "destroyed"}));
}

TEST_F(CudaGpu, ANativeCallsExceptionArrivesAndTheDeviceLives) {
  TaskManager manager{on_cuda()};
  const Task task = manager.spawn(cuda_call([](CudaContext&) { throw std::range_error("mine"); }));
  EXPECT_THROW(task.wait(), std::range_error);
  const auto value = manager.allocate<int>(1);
  manager.iterate(manager.register_task("kernels/basic.cu", "add"), 1, inout(value), 3, 1);
  EXPECT_EQ(value.read()[0], 3);
}

TEST_F(CudaGpu, TheCallersContextStaysAsItWas) {
  std::thread([] {
    {
      TaskManager manager{on_cuda()};
      const auto values = manager.allocate<int>(1 << 20);
      manager.iterate(manager.register_task("kernels/basic.cu", "add"), 1, inout(values), 3, 1);
      EXPECT_EQ(values.read()[0], 3);
      EXPECT_EQ(current_context(), nullptr);
    }
    EXPECT_EQ(current_context(), nullptr);
  }).join();
}

TEST_F(CudaGpu, WrappedDeviceMemoryFollowsItsStreamAndStaysOnTheDevice) {
  const auto context = std::make_shared<cuda::Context>(driver(), 0);
  const cuda::Scope scope(*context);
  cuda::Owned<CUstream_st*> stream(context, driver().stream_destroy);
  cuda::Owned<cuda::Address> memory(context, driver().free);
  cuda::Owned<CUmod_st*> module(context, driver().module_unload);
  ok(driver().stream_create(&stream.handle, cuda::stream_non_blocking));
  ok(driver().allocate(&memory.handle, sizeof(int)));
  auto* const pointer = reinterpret_cast<int*>(memory.handle);

  TaskManager manager{on_cuda()};
  const Kernel add = manager.register_task("kernels/basic.cu", "add");
  const detail::Binary binary = detail::compile_cuda(
      {std::make_shared<detail::Source>(detail::load_source("kernels/basic.cu", {})), {}, {}, {}},
      static_cast<int>(std::lround(std::stod(manager.devices().at(0).version) * 10)));
  CUfunc_st* store_late = nullptr;
  ok(driver().module_load(&module.handle, binary.code.c_str()));
  ok(driver().module_function(&store_late, module.handle, "store_late"));

  for (int amount : {40, 50}) {
    std::array<void*, 2> arguments{&memory.handle, &amount};
    ok(driver().launch(store_late, 1, 1, 1, 1, 1, 1, 0, stream.handle, arguments.data(), nullptr));
    manager.iterate(add, 1, inout(wrap_cuda(manager, pointer, 1, stream.handle)), 2, 1);
    manager.wait();
    int result = 0;
    ok(driver().download(&result, memory.handle, sizeof result, stream.handle));
    ok(driver().stream_synchronize(stream.handle));
    EXPECT_EQ(result, amount + 2);
  }
  EXPECT_EQ(manager.stats().bytes_uploaded + manager.stats().bytes_downloaded, 0U);

  // A CPU task's result also goes back to the device.
  manager.spawn([](std::span<int> value) { value[0] *= 2; }, inout(wrap_cuda(manager, pointer, 1)));
  manager.wait();
  int result = 0;
  ok(driver().download(&result, memory.handle, sizeof result, stream.handle));
  ok(driver().stream_synchronize(stream.handle));
  EXPECT_EQ(result, 104);

  EXPECT_THROW(wrap_cuda(manager, &result, 1), Error) << "host memory";
  EXPECT_THROW(wrap_cuda(manager, pointer, 1 << 28), Error) << "past the allocation";
}

TEST_F(CudaGpu, TemporaryHandlesToDeviceMemoryKeepTheOrder) {
  const auto context = std::make_shared<cuda::Context>(driver(), 0);
  const cuda::Scope scope(*context);
  cuda::Owned<CUstream_st*> stream(context, driver().stream_destroy);
  cuda::Owned<cuda::Address> memory(context, driver().free);
  ok(driver().stream_create(&stream.handle, cuda::stream_non_blocking));
  ok(driver().allocate(&memory.handle, sizeof(int)));
  const auto wrapped = [&](TaskManager& manager) {
    return wrap_cuda(manager, reinterpret_cast<int*>(memory.handle), 1);
  };

  TaskManager manager{on_cuda()};
  const Kernel slow_increment = manager.register_source(
      R"(extern "C" __global__ void slow_increment(int* value) {
           const int before = *value;
           for (const long long start = clock64(); clock64() - start < 20000000;) {}
           *(volatile int*)value = before + 1;
         })",
      "slow_increment");
  Task last = manager.fill(wrapped(manager), 0);
  last.wait();
  for (int turn = 0; turn < 4; ++turn) {
    last = manager.spawn(slow_increment, inout(wrapped(manager)));
  }
  last.wait();
  int result = 0;
  ok(driver().download(&result, memory.handle, sizeof result, stream.handle));
  ok(driver().stream_synchronize(stream.handle));
  EXPECT_EQ(result, 4);
}

}  // namespace
}  // namespace ceria::test
