#include "harness/opencl.hpp"

#include <stdexcept>
#include <vector>

#include "harness/bench.hpp"

namespace bench {
namespace {

/// The first device with the same name: the one that `Session::device` picks among its like.
cl::Device find_device(const ceria::DeviceInfo& info) {
  std::vector<cl::Platform> platforms;
  cl::Platform::get(&platforms);
  for (const cl::Platform& platform : platforms) {
    std::vector<cl::Device> devices;
    platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
    for (const cl::Device& device : devices) {
      if (device.getInfo<CL_DEVICE_NAME>().find(info.name) != std::string::npos) {
        return device;
      }
    }
  }
  throw Missing("OpenCL does not list " + info.name);
}

}  // namespace

OpenCl::OpenCl(const ceria::DeviceInfo& info) : device_(find_device(info)), context_(device_) {}

cl::Program OpenCl::program(const std::string& source, const std::string& options) const {
  cl::Program built(context_, source);
  try {
    built.build(options.c_str());
  } catch (const cl::BuildError&) {
    throw std::runtime_error("the baseline's kernel does not compile:\n" +
                             built.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device_));
  }
  return built;
}

Pinned::Pinned(const OpenCl& opencl, std::size_t bytes)
    : queue_(opencl.queue()),
      buffer_(opencl.buffer(bytes, CL_MEM_ALLOC_HOST_PTR)),
      data_(queue_.enqueueMapBuffer(buffer_, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes)),
      bytes_(bytes) {}

Pinned::~Pinned() {
  clEnqueueUnmapMemObject(queue_(), buffer_(), data_, 0, nullptr, nullptr);
  clFinish(queue_());
}

}  // namespace bench
