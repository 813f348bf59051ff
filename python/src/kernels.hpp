#pragma once

#include <ceria/kernel.hpp>

#include <memory>

namespace ceria::python {

/// The C++ half of a `ceria.Kernel`.
struct KernelHandle {
  /// What the tasks of a kernel must bring for its CPU implementation.
  enum class Host { nothing, cfunc, function };

  Kernel kernel;
  /// The most that it, or one that differs only in defines, has had.
  std::shared_ptr<Host> host = std::make_shared<Host>(Host::nothing);
};

}  // namespace ceria::python
