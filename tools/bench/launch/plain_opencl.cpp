#include "harness/opencl.hpp"
#include "launch_kernels_cl.hpp"
#include "peers.hpp"

namespace bench::launch {
namespace {

/// One queue, no events, and the argument set once.
class PlainOpenCl final : public Chain {
 public:
  PlainOpenCl(const ceria::DeviceInfo& device, int length) : opencl_(device), length_(length) {
    queue_.enqueueFillBuffer(counters_, 0U, 0, bytes);
    kernel_.setArg(0, counters_);
  }

  void run() override {
    for (int i = 0; i < length_; ++i) {
      queue_.enqueueNDRangeKernel(kernel_, cl::NullRange, counter_count, counter_count);
    }
    queue_.finish();
  }

  std::vector<unsigned> counters() override {
    std::vector<unsigned> values(counter_count);
    queue_.enqueueReadBuffer(counters_, CL_TRUE, 0, bytes, values.data());
    return values;
  }

 private:
  static constexpr std::size_t bytes = counter_count * sizeof(unsigned);

  OpenCl opencl_;
  int length_;
  cl::CommandQueue queue_ = opencl_.queue();
  cl::Buffer counters_ = opencl_.buffer(bytes);
  cl::Kernel kernel_{opencl_.program(launch_kernels_cl), "increment"};
};

}  // namespace

ChainPtr plain_opencl_chain(const ceria::DeviceInfo& device, int length) {
  return std::make_unique<PlainOpenCl>(device, length);
}

}  // namespace bench::launch
