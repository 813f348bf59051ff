#pragma once

// Plain OpenCL for hand-written baselines. Failed calls throw `cl::Error`.

#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_TARGET_OPENCL_VERSION 120
#include <CL/opencl.hpp>
#include <ceria/device_info.hpp>

#include <cstddef>
#include <span>
#include <string>

namespace bench {

/// A context of the baseline's own, on the device that Ceria knows as `info`.
class OpenCl {
 public:
  explicit OpenCl(const ceria::DeviceInfo& info);

  /// A new in-order queue.
  [[nodiscard]] cl::CommandQueue queue() const { return {context_, device_}; }

  [[nodiscard]] cl::Buffer buffer(std::size_t bytes, cl_mem_flags flags = 0) const {
    return {context_, CL_MEM_READ_WRITE | flags, bytes};
  }

  /// Compiles `source`. A failure carries the build log.
  [[nodiscard]] cl::Program program(const std::string& source,
                                    const std::string& options = "") const;

 private:
  cl::Device device_;
  cl::Context context_;
};

/// Pinned host memory, as a mapped `CL_MEM_ALLOC_HOST_PTR` buffer.
class Pinned {
 public:
  Pinned(const OpenCl& opencl, std::size_t bytes);
  Pinned(const Pinned&) = delete;
  Pinned& operator=(const Pinned&) = delete;
  ~Pinned();

  template <class T>
  [[nodiscard]] std::span<T> as() const {
    return {static_cast<T*>(data_), bytes_ / sizeof(T)};
  }

 private:
  cl::CommandQueue queue_;
  cl::Buffer buffer_;
  void* data_;
  std::size_t bytes_;
};

}  // namespace bench
