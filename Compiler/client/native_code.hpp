#pragma once

#include "Compiler/client/calling_convention.hpp"
#include "Compiler/client/messages.hpp"

#include <cstddef>
#include <memory>
#include <string>

namespace ceria::compiler {

/// The highest x86-64 level, from 1 to 4, that this CPU and its system can run.
int host_cpu_level();

struct Unmap {
  std::size_t size;
  void operator()(std::byte* start) const;
};
/// Memory that is backed by no file.
using Pages = std::unique_ptr<std::byte, Unmap>;

/// An image, ready to run. No file is mapped, so a cache on a `noexec` mount is no obstacle.
class NativeCode {
 public:
  /// Throws `std::runtime_error` if the image is for a later CPU, or cannot be made to run here.
  explicit NativeCode(const Image& image);

  /// Valid while this lives. Any number of threads may call it at once.
  [[nodiscard]] NativeEntry* entry(const NativeKernel& kernel) const;

 private:
  Pages pages_;
};

/// The memory that one thread lends to the kernels that it runs. It grows, and is kept.
class Scratch {
 public:
  /// Makes room for a launch whose `local` arguments take `local_bytes`. Throws
  /// `std::runtime_error` if the group is too large or there is not that much memory.
  void reserve(const NativeKernel& kernel, const Grid& grid, std::size_t local_bytes);

  [[nodiscard]] std::byte* group_memory() const { return group_.get(); }
  [[nodiscard]] std::byte* item_memory() const { return items_.get(); }

 private:
  Pages group_{nullptr, Unmap{0}};
  Pages items_{nullptr, Unmap{0}};
};

}  // namespace ceria::compiler
