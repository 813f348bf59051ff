// Launches that are held back, and sent as a graph.

#include "Gpu/cuda/stream.hpp"

#include "TaskManager/base/tuning.hpp"
#include "tests/cuda/support.hpp"

#include <cstring>
#include <deque>

namespace ceria::test {
namespace {

namespace cuda = detail::cuda;

/// A driver that notes what would run: a kernel's number and its one parameter, or a copy as -1.
class CudaStream : public testing::Test {
 protected:
  using Ran = std::pair<int, int>;
  using Graph = std::deque<Ran>;

  static inline std::vector<Ran> ran;
  static inline int single_launches = 0;
  static inline int graphs = 0;
  static inline bool refuses = false;

  static Ran read(CUfunc_st* function, void** parameters) {
    int value = 0;
    std::memcpy(&value, parameters[0], sizeof value);
    return {*reinterpret_cast<int*>(function), value};
  }

  static cuda::Driver make_driver() {
    const auto agree = [](auto... /*arguments*/) -> cuda::Result { return cuda::success; };
    cuda::Driver driver;
    driver.context_retain = agree;
    driver.context_release = agree;
    driver.context_get = agree;
    driver.exchange_capture_mode = agree;
    driver.stream_create = agree;
    driver.exec_destroy = agree;
    driver.copy = [](auto... /*arguments*/) -> cuda::Result {
      ran.emplace_back(-1, 0);
      return cuda::success;
    };
    driver.launch = [](CUfunc_st* function, unsigned blocks, unsigned, unsigned, unsigned, unsigned,
                       unsigned, unsigned, CUstream_st*, void** parameters,
                       void**) -> cuda::Result {
      if (blocks == 0) {
        return cuda::error_invalid_value;
      }
      ++single_launches;
      ran.push_back(read(function, parameters));
      return cuda::success;
    };
    driver.graph_create = [](CUgraph_st** graph, unsigned) -> cuda::Result {
      ++graphs;
      *graph = reinterpret_cast<CUgraph_st*>(new Graph);
      return cuda::success;
    };
    driver.graph_destroy = [](CUgraph_st* graph) -> cuda::Result {
      --graphs;
      delete reinterpret_cast<Graph*>(graph);
      return cuda::success;
    };
    driver.graph_add_kernel = [](CUgraphNode_st** node, CUgraph_st* graph, CUgraphNode_st* const*,
                                 std::size_t, const cuda::KernelNode* kernel) -> cuda::Result {
      *node = reinterpret_cast<CUgraphNode_st*>(&reinterpret_cast<Graph*>(graph)->emplace_back(
          read(kernel->function, kernel->parameters)));
      return cuda::success;
    };
    driver.exec_create = [](CUgraphExec_st** made, CUgraph_st* graph, auto) -> cuda::Result {
      *made = reinterpret_cast<CUgraphExec_st*>(graph);
      return cuda::success;
    };
    driver.exec_set_kernel = [](CUgraphExec_st*, CUgraphNode_st* node,
                                const cuda::KernelNode* kernel) -> cuda::Result {
      reinterpret_cast<Ran*>(node)->second = read(kernel->function, kernel->parameters).second;
      return refuses ? cuda::error_invalid_value : cuda::success;
    };
    driver.exec_launch = [](CUgraphExec_st* graph, CUstream_st*) -> cuda::Result {
      std::ranges::copy(*reinterpret_cast<Graph*>(graph), std::back_inserter(ran));
      return cuda::success;
    };
    return driver;
  }

  void SetUp() override {
    ran.clear();
    single_launches = 0;
    refuses = false;
    std::iota(kernels.begin(), kernels.end(), 0);
  }

  cuda::Result launch(int kernel, unsigned blocks = 1) {
    int value = static_cast<int>(asked.size());
    void* parameter = &value;
    const std::size_t size = sizeof value;
    const cuda::KernelNode node{reinterpret_cast<CUfunc_st*>(&kernels.at(kernel)),
                                {blocks, 1, 1},
                                {1, 1, 1},
                                0,
                                &parameter};
    const cuda::Result result =
        stream.launch({node, false, false, &proven.at(kernel), {&size, 1}, &module});
    if (result == cuda::success) {
      asked.emplace_back(kernel, value);
    }
    return result;
  }

  void launch_loop(int kernel_count, int launches) {
    for (int index = 0; index < launches; ++index) {
      ASSERT_EQ(launch(index % kernel_count), cuda::success);
    }
  }

  const cuda::Driver driver = make_driver();
  cuda::Stream stream{std::make_shared<cuda::Context>(driver, 0)};
  std::array<int, 8> kernels{};
  std::array<std::vector<cuda::KernelNode>, 8> proven{};
  std::shared_ptr<const cuda::Module> module;
  std::vector<Ran> asked;
};

TEST_F(CudaStream, ALoopOfKernelsGoesAsGraphsWithEachLaunchsOwnValues) {
  launch_loop(3, 10'007);
  stream.send();
  EXPECT_EQ(ran, asked);
  EXPECT_LT(single_launches, 500);
}

TEST_F(CudaStream, AKernelMayHaveSeveralShapes) {
  for (unsigned index = 0; index < 2000; ++index) {
    ASSERT_EQ(launch(0, 1U << index % 6), cuda::success);
  }
  stream.send();
  EXPECT_EQ(ran, asked);
  EXPECT_LT(single_launches, 200);
}

TEST_F(CudaStream, OtherWorkKeepsItsPlace) {
  for (int round = 0; round < 200; ++round) {
    launch_loop(2, round % 7);
    stream.copy(0, 8, 8);
    asked.emplace_back(-1, 0);
    ASSERT_EQ(ran, asked);
  }
  EXPECT_GT(graphs, 0);
}

TEST_F(CudaStream, ANewShapeIsRefusedAtOnceAndEachTime) {
  launch_loop(1, 300);
  EXPECT_NE(launch(0, 0), cuda::success);
  EXPECT_NE(launch(0, 0), cuda::success);
  EXPECT_EQ(ran, asked);
}

TEST_F(CudaStream, AGraphThatIsRefusedGoesAsSingleLaunches) {
  refuses = true;
  launch_loop(2, 1000);
  stream.send();
  EXPECT_EQ(ran, asked);
  EXPECT_EQ(single_launches, 1000);
}

TEST_F(CudaStream, GraphsDoNotPileUp) {
  for (int order = 0; order < 2048; ++order) {
    for (std::size_t again = 0; again <= detail::tuning::sightings_for_graph; ++again) {
      for (const int shift : {0, 3, 6, 9}) {
        ASSERT_EQ(launch(order >> shift & 7), cuda::success);
      }
      stream.send();
    }
  }
  EXPECT_EQ(ran, asked);
  EXPECT_GT(graphs, 0);
  EXPECT_LE(graphs, detail::tuning::known_runs);
}

// The order of `add` and `negate` matters, and every launch has other arguments.
TEST_F(CudaGpu, LongChainsWithChangingArgumentsKeepTheirOrder) {
  TaskManager manager(on_cuda());
  const Kernel add = manager.register_task("kernels/basic.cu", "add");
  const Kernel negate = manager.register_task("kernels/basic.cu", "negate");
  constexpr unsigned count = 100;
  const std::array buffers{manager.allocate<int>(count), manager.allocate<int>(count),
                           manager.allocate<int>(count)};
  std::array<int, 3> expected{};
  for (int step = 0; step < 60'000; ++step) {
    const std::size_t which = step < 30'000 ? step / 1000 % 3 : step % 3;
    if (step % 5 == 0) {
      manager.iterate(negate, count, inout(buffers.at(which)), count);
      expected.at(which) *= -1;
    } else {
      manager.iterate(add, count << step % 4, inout(buffers.at(which)), step % 997, count);
      expected.at(which) += step % 997;
    }
    if (step % 4999 == 0) {
      ASSERT_EQ(buffers.at(which).read().back(), expected.at(which)) << "at step " << step;
    }
  }
  for (std::size_t which = 0; which < buffers.size(); ++which) {
    EXPECT_EQ(buffers.at(which).read().front(), expected.at(which));
  }
}

}  // namespace
}  // namespace ceria::test
