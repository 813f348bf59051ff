#pragma once

#include "python/src/region.hpp"

#include <optional>

/// Arrays of other libraries, by DLPack. nanobind reads and writes the capsules; the streams are
/// agreed on in ceria/_dlpack.py.
namespace ceria::python {

struct Tensor {
  /// An ndarray that keeps the memory alive. With `on_device`, its address is a device's, so it
  /// must never reach Python code.
  nb::object array;
  std::optional<Memory::OnDevice> on_device;
};

/// The work that the owner has enqueued on a CUDA array precedes the default stream's from now on.
Tensor import_tensor(nb::handle object);

/// The same again, for an array that is known.
void order_before_default_stream(nb::handle object);

/// Waits for the region's tasks, and hands it back. Returns an object with `__dlpack__` that shares
/// its memory, wherever that is. One that can move goes to `cuda_device`, if that is given.
nb::object export_region(const Region& region, std::optional<int> cuda_device);

}  // namespace ceria::python
