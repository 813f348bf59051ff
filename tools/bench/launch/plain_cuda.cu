#include "launch_kernels.cu"
#include "peers.hpp"

#include <cuda.h>
#include <cuda_runtime.h>

#include <stdexcept>
#include <string>

namespace bench::launch {
namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess) {
    throw std::runtime_error(std::string("plain CUDA: ") + cudaGetErrorString(status));
  }
}

/// cuLaunchKernel in a loop on one stream.
class PlainCuda : public Chain {
 public:
  explicit PlainCuda(int length) : length_(length) {
    check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
    check(cudaMalloc(&counters_, bytes));
    check(cudaMemsetAsync(counters_, 0, bytes, stream_));
    check(cudaGetFuncBySymbol(&function_, reinterpret_cast<const void*>(increment)));
    check(cudaGetDriverEntryPointByVersion("cuLaunchKernel", reinterpret_cast<void**>(&launch_),
                                           12000, cudaEnableDefault));
  }
  ~PlainCuda() override {
    cudaFree(counters_);
    cudaStreamDestroy(stream_);
  }

  void run() override {
    enqueue();
    check(cudaStreamSynchronize(stream_));
  }

  std::vector<unsigned> counters() override {
    std::vector<unsigned> values(counter_count);
    check(cudaMemcpy(values.data(), counters_, bytes, cudaMemcpyDeviceToHost));
    return values;
  }

 protected:
  void enqueue() {
    void* argument = &counters_;
    for (int i = 0; i < length_; ++i) {
      if (launch_(function_, 1, 1, 1, counter_count, 1, 1, 0, stream_, &argument, nullptr) != 0) {
        throw std::runtime_error("plain CUDA: cuLaunchKernel failed");
      }
    }
  }

  cudaStream_t stream_ = nullptr;

 private:
  static constexpr std::size_t bytes = counter_count * sizeof(unsigned);

  int length_;
  unsigned* counters_ = nullptr;
  CUfunction function_ = nullptr;
  decltype(&cuLaunchKernel) launch_ = nullptr;
};

/// The same loop, captured once.
class CudaGraph final : public PlainCuda {
 public:
  explicit CudaGraph(int length) : PlainCuda(length) {
    cudaGraph_t graph = nullptr;
    check(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeThreadLocal));
    enqueue();
    check(cudaStreamEndCapture(stream_, &graph));
    check(cudaGraphInstantiate(&executable_, graph));
    check(cudaGraphDestroy(graph));
  }
  ~CudaGraph() override { cudaGraphExecDestroy(executable_); }

  void run() override {
    check(cudaGraphLaunch(executable_, stream_));
    check(cudaStreamSynchronize(stream_));
  }

 private:
  cudaGraphExec_t executable_ = nullptr;
};

}  // namespace

ChainPtr plain_cuda_chain(int length) { return std::make_unique<PlainCuda>(length); }
ChainPtr cuda_graph_chain(int length) { return std::make_unique<CudaGraph>(length); }

}  // namespace bench::launch
