#pragma once

#include "Gpu/cuda/cuda_devices.hpp"
#include "Gpu/opencl/opencl_devices.hpp"
#include "tests/conformance/fake_kernels.hpp"

#include <ceria/error.hpp>

#include <gtest/gtest.h>

#include <chrono>
#include <cstring>
#include <numeric>
#include <thread>

namespace ceria::detail {

inline std::vector<std::unique_ptr<Device>> devices_of(const std::string& family) {
  if (family == "fake") {
    std::vector<std::unique_ptr<Device>> fakes;
    fakes.push_back(conforming_fake(Api::opencl));
    fakes.push_back(conforming_fake(Api::cuda));
    return fakes;
  }
  return family == "opencl" ? opencl_devices() : cuda_devices();
}

struct DeviceChoice {
  std::string family;
  std::size_t index = 0;
};

/// Every device, and a first one for a family without any, whose tests show as skipped.
inline std::vector<DeviceChoice> all_device_choices() {
  std::vector<DeviceChoice> choices;
  for (const char* family : {"opencl", "cuda", "fake"}) {
    const std::size_t count = std::max<std::size_t>(devices_of(family).size(), 1);
    for (std::size_t index = 0; index < count; ++index) {
      choices.push_back({family, index});
    }
  }
  return choices;
}

/// One open device, and short forms of its operations.
class Conformance : public testing::TestWithParam<DeviceChoice> {
 protected:
  using Words = std::vector<std::uint32_t>;
  static constexpr std::size_t queues = 3;

  void SetUp() override {
    auto devices = devices_of(GetParam().family);
    if (devices.empty()) {
      GTEST_SKIP() << "no " << GetParam().family << " device";
    }
    device = std::move(devices.at(GetParam().index));
    device->open(queues);
  }

  void TearDown() override {
    for (std::size_t queue = 0; device && queue < queues; ++queue) {
      finish(queue);
    }
  }

  void await(std::size_t queue, const EventPtr& event) {
    ASSERT_NE(event, nullptr);
    device->flush(queue);
    while (!device->poll(*event)) {
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
  }
  void finish(std::size_t queue) { await(queue, device->record(queue)); }

  /// These last until the test ends.
  Extent allocate(std::size_t bytes) {
    return {memory.emplace_back(device->allocate(bytes)).get(), 0, bytes};
  }
  std::byte* allocate_pinned(std::size_t bytes) {
    return pinned.emplace_back(device->allocate_pinned(bytes))->data;
  }

  template <class T>
  Extent put(const std::vector<T>& values) {
    const Extent extent = allocate(values.size() * sizeof(T));
    std::byte* host = allocate_pinned(extent.bytes);
    std::memcpy(host, values.data(), extent.bytes);
    device->upload(0, extent, host, Track::none);
    return extent;
  }

  template <class T = std::uint32_t>
  std::vector<T> get(Extent extent, std::size_t queue = 0) {
    std::byte* host = allocate_pinned(extent.bytes);
    await(queue, device->download(queue, host, extent, Track::end));
    std::vector<T> values(extent.bytes / sizeof(T));
    std::memcpy(values.data(), host, extent.bytes);
    return values;
  }

  static Words counting(std::size_t count, std::uint32_t first = 0) {
    Words words(count);
    std::iota(words.begin(), words.end(), first);
    return words;
  }

  [[nodiscard]] BuildRequest request_for(const std::string& stem) const {
    const char* extension = device->info().api == Api::cuda ? ".cu" : ".cl";
    return {std::make_shared<Source>(load_source(stem + extension, {})), "", {}, ""};
  }

  void compile(const std::string& stem = "conformance") {
    program = device->compile(request_for(stem), binary);
  }

  [[nodiscard]] const DeviceKernel& kernel(const std::string& name) const {
    for (const auto& candidate : program.kernels) {
      if (candidate->signature.name == name) {
        return *candidate;
      }
    }
    throw std::out_of_range("no kernel " + name);
  }

  static LaunchArgument buffer(Extent extent, bool whole = true) {
    return {LaunchArgument::Kind::buffer, extent, nullptr, whole};
  }
  template <class T>
  static LaunchArgument value(const T& object) {
    return {LaunchArgument::Kind::value, {nullptr, 0, sizeof(T)}, &object};
  }

  /// Adds `amount` to each word of `extent`, whose count is a multiple of 32.
  EventPtr add(Extent extent, std::uint32_t amount, std::size_t queue = 0,
               Track track = Track::none) {
    const std::array arguments{buffer(extent), value(amount)};
    return device->launch(queue, {&kernel("add"), extent.bytes / 4, Range{32}, arguments}, track);
  }

  void launch(const std::string& name, Range range, std::optional<Range> group,
              const std::vector<LaunchArgument>& arguments) {
    device->launch(0, {&kernel(name), range, group, arguments}, Track::none);
  }

  template <class Action>
  static std::optional<Error> error_of(Action action) {
    try {
      action();
    } catch (const Error& error) {
      return error;
    }
    return std::nullopt;
  }

  std::unique_ptr<Device> device;
  std::vector<std::unique_ptr<DeviceMemory>> memory;
  std::vector<std::unique_ptr<PinnedMemory>> pinned;
  Binary binary;
  Program program;
};

}  // namespace ceria::detail
