#include <ceria/reduce.h>

#include <memory>

#include "solver/cuda_support.cuh"
#include "solver/parts.hpp"

namespace bench::solver {
namespace {

__global__ void increment(int* counters) { ++counters[threadIdx.x]; }

__global__ void increment_early(int* counters) {
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
  cudaGridDependencySynchronize();
#endif
  ++counters[threadIdx.x];
}

__global__ void last_of_four(int* counters, int* left, cudaGraphConditionalHandle condition) {
  ++counters[threadIdx.x];
  if (threadIdx.x == 0) {
    cudaGraphSetConditional(condition, --*left);
  }
}

__global__ void quarters(double* x) {
  x[std::size_t{blockIdx.x} * blockDim.x + threadIdx.x] = threadIdx.x % 4 * 0.25;
}

__global__ void dot_product(const double* x, const double* y, double* total) {
  const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  CERIA_SUM(double, total, x[i] * y[i]);
}

struct Steps {
  Steps() = default;
  Steps(const Steps&) = delete;
  ~Steps() {
    if (executable != nullptr) {  // the error for none would stay, and fail CUB's next call
      cudaGraphExecDestroy(executable);
    }
  }

  void finish(cudaGraph_t graph) {
    check(cudaGraphInstantiate(&executable, graph));
    check(cudaGraphDestroy(graph));
  }
  void launch(int times) {
    for (int time = 0; time < times; ++time) {
      check(cudaGraphLaunch(executable, stream.handle));
    }
    check(cudaStreamSynchronize(stream.handle));
  }

  Stream stream;
  DeviceArray<int> counters{small_size}, left{1};
  cudaGraphExec_t executable = nullptr;
};

std::shared_ptr<Steps> make_steps(int device) {
  check(cudaSetDevice(device));
  return std::make_shared<Steps>();
}

Contender counting(const std::shared_ptr<Steps>& steps, int left, int expected,
                   std::function<void()> run) {
  return {
      .prepare =
          [=] {
            steps->counters.set(std::vector<int>(small_size));
            steps->left.set(std::vector{left});
            check(cudaDeviceSynchronize());
          },
      .run = std::move(run),
      .verify = [=] { require(steps->counters.first() == expected, "CUDA's count of kernels"); }};
}

}  // namespace

Contender cuda_while(int device, int rounds) {
  const auto steps = make_steps(device);
  cudaStream_t stream = steps->stream.handle;
  cudaGraph_t graph = nullptr;
  cudaGraphConditionalHandle condition{};
  check(cudaGraphCreate(&graph, 0));
  check(cudaGraphConditionalHandleCreate(&condition, graph, 1, cudaGraphCondAssignDefault));
  cudaGraphNodeParams loop{cudaGraphNodeTypeConditional};
  loop.conditional = {condition, cudaGraphCondTypeWhile, 1};
  cudaGraphNode_t node = nullptr;
  check(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &loop));
  check(cudaStreamBeginCaptureToGraph(stream, loop.conditional.phGraph_out[0], nullptr, nullptr, 0,
                                      cudaStreamCaptureModeThreadLocal));
  for (int kernel = 0; kernel < 3; ++kernel) {
    increment<<<1, small_size, 0, stream>>>(steps->counters.data);
  }
  last_of_four<<<1, small_size, 0, stream>>>(steps->counters.data, steps->left.data, condition);
  cudaGraph_t body = nullptr;
  check(cudaStreamEndCapture(stream, &body));
  steps->finish(graph);
  return counting(steps, rounds, 4 * rounds, [=] { steps->launch(1); });
}

Contender cuda_chain(int device, int length, int times, bool early) {
  const auto steps = make_steps(device);
  cudaLaunchAttribute attribute{cudaLaunchAttributeProgrammaticStreamSerialization};
  attribute.val.programmaticStreamSerializationAllowed = early ? 1 : 0;
  const cudaLaunchConfig_t config{1, small_size, 0, steps->stream.handle, &attribute, 1};
  check(cudaStreamBeginCapture(config.stream, cudaStreamCaptureModeThreadLocal));
  for (int kernel = 0; kernel < length; ++kernel) {
    check(cudaLaunchKernelEx(&config, early ? increment_early : increment, steps->counters.data));
  }
  cudaGraph_t graph = nullptr;
  check(cudaStreamEndCapture(config.stream, &graph));
  steps->finish(graph);
  return counting(steps, 0, length * times, [=] { steps->launch(times); });
}

Contender cuda_looks(int device, int times, bool after_event) {
  const auto steps = make_steps(device);
  return counting(steps, 0, times, [=] {
    for (int time = 1; time <= times; ++time) {
      increment<<<1, 1, 0, steps->stream.handle>>>(steps->counters.data);
      if (steps->stream.look(steps->counters.data, after_event) != time) {
        throw std::runtime_error("CUDA's look gave a wrong number");
      }
    }
  });
}

Contender cuda_dot(int device, std::size_t length, int times, double expected) {
  check(cudaSetDevice(device));
  const auto blocks = static_cast<unsigned>(length / small_size);
  const auto x = std::make_shared<DeviceArray<double>>(2 * length);
  const auto total = std::make_shared<DeviceArray<double>>(1);
  quarters<<<2 * blocks, small_size>>>(x->data);
  return {.prepare = [=] { total->set(std::vector{0.0}); },
          .run =
              [=] {
                for (int time = 0; time < times; ++time) {
                  dot_product<<<blocks, small_size>>>(x->data, x->data + length, total->data);
                }
                check(cudaDeviceSynchronize());
              },
          .verify = [=] { require(total->first() == expected, "CUDA's dot product"); }};
}

}  // namespace bench::solver
