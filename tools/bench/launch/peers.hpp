#pragma once

#include <cstddef>
#include <memory>
#include <vector>

namespace ceria {
struct DeviceInfo;
}

namespace bench::launch {

/// The counters of a chain, and so the work-items of each kernel.
constexpr unsigned counter_count = 32;

/// Kernels that each add 1 to the same counters, which start at 0 and stay on the device.
struct Chain {
  Chain() = default;
  Chain(const Chain&) = delete;
  Chain& operator=(const Chain&) = delete;
  virtual ~Chain() = default;

  /// Launches all the kernels and waits for the last.
  virtual void run() = 0;
  virtual std::vector<unsigned> counters() = 0;
};
using ChainPtr = std::unique_ptr<Chain>;

ChainPtr plain_opencl_chain(const ceria::DeviceInfo& device, int length);
ChainPtr starpu_chain(const ceria::DeviceInfo& device, int length);

// These run on the first CUDA device.
ChainPtr plain_cuda_chain(int length);
ChainPtr cuda_graph_chain(int length);
ChainPtr cudastf_chain(int length);

/// Takes `from` through the light kernel into `to`, as `chunks` independent tasks.
void cudastf_stream(const std::vector<float>& from, std::vector<float>& to, std::size_t chunks);

}  // namespace bench::launch
