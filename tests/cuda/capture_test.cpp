// Ceria beside a program that captures its own streams, or waits for the whole device.

#include "Gpu/cuda/driver.hpp"
#include "tests/cuda/support.hpp"

#include <algorithm>
#include <atomic>
#include <ceria/cuda.hpp>
#include <cmath>
#include <future>

namespace ceria::test {
namespace {

/// The host program's own use of CUDA. It calls the driver directly, in CUDA's default modes.
class OwnCuda {
 public:
  static constexpr int global_mode = 0;
  static constexpr unsigned blocking = 0;
  static constexpr unsigned non_blocking = 1;

  explicit OwnCuda(unsigned stream_flags = non_blocking) {
    EXPECT_EQ(call("cuDevicePrimaryCtxRetain", &context_, 0), 0);
    EXPECT_EQ(call("cuCtxPushCurrent_v2", context_), 0);
    EXPECT_EQ(call("cuStreamCreate", &stream, stream_flags), 0);
    EXPECT_EQ(call("cuMemAlloc_v2", &memory, 2 * sizeof(int)), 0);
  }
  OwnCuda(const OwnCuda&) = delete;
  OwnCuda& operator=(const OwnCuda&) = delete;
  ~OwnCuda() {
    call("cuMemFree_v2", memory);
    call("cuStreamDestroy_v2", stream);
    call("cuCtxPopCurrent_v2", &context_);
    call("cuDevicePrimaryCtxRelease_v2", 0);
  }

  template <class... Arguments>
  static int call(const char* name, Arguments... arguments) {
    static void* const library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    return reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name))(arguments...);
  }

  [[nodiscard]] int read(std::size_t index) const {
    int value = 0;
    EXPECT_EQ(call("cuMemcpyDtoH_v2", &value, memory + index, sizeof value), 0);
    return value;
  }

  /// Runs `body` in the middle of a capture, and checks that the captured graph works.
  template <class Body>
  void capture_around(const Body& body) const {
    ASSERT_EQ(call("cuStreamBeginCapture_v2", stream, global_mode), 0);
    EXPECT_NO_THROW(body());
    int mode = global_mode;
    EXPECT_EQ(call("cuThreadExchangeStreamCaptureMode", &mode), 0);
    EXPECT_EQ(mode, global_mode) << "the thread's mode was not put back";
    EXPECT_EQ(call("cuMemsetD32Async", memory + 1, 77U, std::size_t{1}, stream), 0);
    CUgraph_st* graph = nullptr;
    CUgraphExec_st* executable = nullptr;
    ASSERT_EQ(call("cuStreamEndCapture", stream, &graph), 0);
    ASSERT_EQ(call("cuGraphInstantiateWithFlags", &executable, graph, 0ULL), 0);
    EXPECT_EQ(call("cuGraphLaunch", executable, stream), 0);
    EXPECT_EQ(call("cuStreamSynchronize", stream), 0);
    EXPECT_EQ(read(1), 77);
    call("cuGraphExecDestroy", executable);
    call("cuGraphDestroy", graph);
  }

  CUstream_st* stream = nullptr;
  int* memory = nullptr;  ///< two elements; the second is for `capture_around`

 private:
  CUctx_st* context_ = nullptr;
};

/// Opens, compiles, allocates, pins, stages, evicts, replays, frees and closes.
void live_a_managers_life(const std::string& device, const char* file) {
  constexpr std::size_t count = 1 << 20;
  std::vector<int> values = counting(count);
  TaskManager manager({.cpu_workers = 2, .devices = device, .device_memory = 10 << 20});
  const Kernel add = manager.register_task(file, "add");
  const Buffer<int> wrapped = manager.wrap(values);
  Param<int> amount{0};
  const Graph graph = manager.record([&] {
    manager.iterate(add, count, inout(wrapped), amount, count);
    manager.iterate(add, count, inout(wrapped), 1, count);
  });
  for (int round = 1; round <= 4; ++round) {
    const Buffer<int> other = manager.allocate<int>(count + round * count / 4);
    other.write()[0] = 1;
    manager.iterate(add, count, inout(other), round, count);
    EXPECT_EQ(other.read()[0], round + 1);
    amount.set(round);
    graph.replay(3).wait();
  }
  manager.wait();
  EXPECT_EQ(values, counting(count, 3 * 14));
}

TEST_F(CudaGpu, TheProgramSynchronizesTheDeviceWhileNewGraphsAreReplayed) {
  std::atomic<bool> done = false;
  auto failures = std::async(std::launch::async, [&] {
    const OwnCuda own;
    int count = 0;
    while (!done) {
      count += OwnCuda::call("cuCtxSynchronize") != 0 ? 1 : 0;
    }
    return count;
  });
  const auto replay_new_graphs = [] {
    TaskManager manager{on_cuda()};
    const Kernel add = manager.register_task("kernels/basic.cu", "add");
    const Buffer<int> value = manager.allocate<int>(1);
    Param<int> amount{0};
    for (int recording = 0; recording < 50; ++recording) {
      const Graph graph = manager.record([&] {
        for (int step = 0; step < 20; ++step) {
          manager.iterate(add, 1, inout(value), amount, 1);
        }
      });
      for (const int next : {1, 2}) {
        amount.set(next);
        graph.replay().wait();
      }
    }
    EXPECT_EQ(value.read()[0], 50 * 20 * 3);
  };
  EXPECT_NO_THROW(replay_new_graphs());
  done = true;
  EXPECT_EQ(failures.get(), 0);
}

TEST_F(CudaGpu, AManagerLivesAndEndsInsideTheProgramsCapture) {
  for (const unsigned flags : {OwnCuda::non_blocking, OwnCuda::blocking}) {
    OwnCuda(flags).capture_around([] { live_a_managers_life("cuda:0", "kernels/basic.cu"); });
  }
}

TEST_F(CudaGpu, AManagerLivesAndEndsBesideAnotherThreadsCapture) {
  OwnCuda(OwnCuda::blocking).capture_around([] {
    std::async(std::launch::async, live_a_managers_life, "cuda:0", "kernels/basic.cu").get();
  });
}

TEST_F(CudaGpu, NvidiasOpenClWorksInsideTheProgramsCapture) {
  std::vector<DeviceInfo> all;
  OwnCuda().capture_around([&] { all = devices(); });
  const auto card = std::ranges::find_if(all, [](const DeviceInfo& device) {
    return device.api == Api::opencl && device.platform.starts_with("NVIDIA");
  });
  if (card == all.end()) {
    GTEST_SKIP() << "no OpenCL driver for the card";
  }
  for (const unsigned flags : {OwnCuda::non_blocking, OwnCuda::blocking}) {
    OwnCuda(flags).capture_around([&] { live_a_managers_life(card->id, "kernels/basic.cl"); });
  }
}

TEST_F(CudaGpu, WrappedMemoryFollowsTheDefaultStreamDuringACapture) {
  TaskManager manager{on_cuda()};
  const Kernel add = manager.register_task("kernels/basic.cu", "add");
  const detail::Binary binary = detail::compile_cuda(
      {std::make_shared<detail::Source>(detail::load_source("kernels/basic.cu", {})), {}, {}, {}},
      static_cast<int>(std::lround(std::stod(manager.devices().at(0).version) * 10)));
  for (const unsigned flags : {OwnCuda::non_blocking, OwnCuda::blocking}) {
    OwnCuda own(flags);
    CUmod_st* module = nullptr;
    CUfunc_st* store_late = nullptr;
    int amount = 40;
    std::array<void*, 2> arguments{&own.memory, &amount};
    ASSERT_EQ(OwnCuda::call("cuModuleLoadData", &module, binary.code.c_str()), 0);
    ASSERT_EQ(OwnCuda::call("cuModuleGetFunction", &store_late, module, "store_late"), 0);
    ASSERT_EQ(OwnCuda::call("cuLaunchKernel", store_late, 1U, 1U, 1U, 1U, 1U, 1U, 0U, nullptr,
                            arguments.data(), nullptr),
              0);
    own.capture_around([&] {
      manager.iterate(add, 1, inout(wrap_cuda(manager, own.memory, 1)), 2, 1);
      manager.wait();
    });
    EXPECT_EQ(own.read(0), 42);
    OwnCuda::call("cuModuleUnload", module);
  }
}

TEST_F(CudaGpu, AStreamThatIsBeingCapturedIsRefusedAndItsCaptureGoesOn) {
  const OwnCuda own;
  ASSERT_EQ(OwnCuda::call("cuMemsetD32Async", own.memory, 1U, std::size_t{1}, own.stream), 0);
  TaskManager manager{on_cuda()};
  const Kernel add = manager.register_task("kernels/basic.cu", "add");
  own.capture_around([&] {
    EXPECT_TRUE(throws(ErrorCode::invalid_state, "being captured",
                       [&] { wrap_cuda(manager, own.memory, 1, own.stream); }));
  });
  const Buffer<int> value = wrap_cuda(manager, own.memory, 1, own.stream);
  manager.iterate(add, 1, inout(value), 2, 1);
  manager.wait();

  // Memory that was handed back follows its stream again at its next use.
  own.capture_around([&] {
    EXPECT_TRUE(throws(ErrorCode::invalid_state, "being captured",
                       [&] { manager.iterate(add, 1, inout(value), 100, 1); }));
  });
  manager.iterate(add, 1, inout(value), 4, 1);
  manager.wait();
  EXPECT_EQ(own.read(0), 7);
}

}  // namespace
}  // namespace ceria::test
