#include "launch_kernels.cu"
#include "peers.hpp"

#include <dlfcn.h>

#include <cuda/experimental/stf.cuh>
#include <stdexcept>

namespace bench::launch {
namespace {

namespace stf = cuda::experimental::stf;

/// CUDASTF allocates from the device's pool, which by default gives its memory back at each wait.
void keep_pool() {
  cudaMemPool_t pool = nullptr;
  std::uint64_t all = UINT64_MAX;
  stf::cuda_safe_call(cudaDeviceGetDefaultMemPool(&pool, 0));
  stf::cuda_safe_call(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &all));
}

/// The streams that CUDASTF keeps between contexts. It first makes the driver's symbols visible.
stf::async_resources_handle& resources() {
  if (dlopen("libcuda.so.1", RTLD_NOW | RTLD_GLOBAL) == nullptr) {
    throw std::runtime_error("CUDASTF needs the CUDA driver");
  }
  static auto* const handle = (keep_pool(), new stf::async_resources_handle());
  return *handle;
}

class CudaStf final : public Chain {
 public:
  explicit CudaStf(int length) : length_(length) {}
  ~CudaStf() override { context_.finalize(); }

  void run() override {
    for (int i = 0; i < length_; ++i) {
      context_.task(counters_.rw())->*[](cudaStream_t stream, auto counters) {
        increment<<<1, counter_count, 0, stream>>>(counters.data_handle());
      };
    }
    stf::cuda_safe_call(cudaStreamSynchronize(context_.fence()));
  }

  std::vector<unsigned> counters() override {
    std::vector<unsigned> values(counter_count);
    context_.task(counters_.read())->*[&](cudaStream_t stream, auto counters) {
      stf::cuda_safe_call(cudaMemcpyAsync(values.data(), counters.data_handle(),
                                          counter_count * sizeof(unsigned), cudaMemcpyDeviceToHost,
                                          stream));
    };
    stf::cuda_safe_call(cudaStreamSynchronize(context_.fence()));
    return values;
  }

 private:
  int length_;
  std::vector<unsigned> home_ = std::vector<unsigned>(counter_count);
  stf::stream_ctx context_{resources()};
  stf::logical_data<stf::slice<unsigned>> counters_ =
      context_.logical_data(stf::make_slice(home_.data(), home_.size()));
};

}  // namespace

ChainPtr cudastf_chain(int length) { return std::make_unique<CudaStf>(length); }

void cudastf_stream(const std::vector<float>& from, std::vector<float>& to, std::size_t chunks) {
  const std::size_t count = from.size() / chunks;
  stf::stream_ctx context{resources()};
  std::vector<stf::logical_data<stf::slice<float>>> kept;
  for (std::size_t first = 0; first < from.size(); first += count) {
    auto x = context.logical_data(stf::make_slice(const_cast<float*>(&from[first]), count));
    auto y = context.logical_data(stf::make_slice(&to[first], count));
    context.task(x.read(), y.write())->*[count](cudaStream_t stream, auto in, auto out) {
      light<<<(count + 255) / 256, 256, 0, stream>>>(in.data_handle(), out.data_handle(), count);
    };
    kept.insert(kept.end(), {x, y});
  }
  context.finalize();
}

}  // namespace bench::launch
