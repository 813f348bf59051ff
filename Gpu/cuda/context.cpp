#include "Gpu/cuda/context.hpp"

namespace ceria::detail::cuda {

Context::Context(const Driver& entry_points, int device) : driver(entry_points), device_(device) {
  const RelaxedCapture relaxed(driver);
  check(driver.context_retain(&handle_, device), "opening the device");
}

Context::~Context() {
  const RelaxedCapture relaxed(driver);
  driver.context_release(device_);
}

}  // namespace ceria::detail::cuda
