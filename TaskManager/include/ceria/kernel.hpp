#pragma once

#include <ceria/detail/implementation.hpp>
#include <ceria/detail/public_call.hpp>
#include <ceria/export.hpp>
#include <ceria/kernel_options.hpp>
#include <ceria/task_options.hpp>

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace ceria {
namespace detail {
class KernelState;
}

/// A named task with up to one implementation each for the CPU, OpenCL and CUDA.
/// Copies of a handle are the same kernel. Tasks keep the implementations they were submitted with.
class CERIA_API Kernel {
 public:
  Kernel() = default;

  /// Adds the implementation in a `.cl` or `.cu` file, and compiles it. The file also gets the
  /// defines, needs and include folders that the kernel was registered with.
  Kernel& add(const std::filesystem::path& file, std::string_view entry,
              const KernelOptions& options = {});

  /// Adds an implementation given as source text.
  Kernel& add_source(std::string_view text, std::string_view entry,
                     const KernelOptions& options = {});

  /// Adds a CPU implementation, a `cuda_call` or an `opencl_call`. A CPU implementation whose
  /// first parameter is a `Block` is called for parts of the range, from several threads at once.
  template <detail::HasSignature Callable>
  Kernel& add(Callable callable) {
    return add(
        detail::public_call([&] { return detail::make_implementation(std::move(callable)); }));
  }
  Kernel& add(detail::HostImplementation implementation);

  /// The same kernel with these defines added or replaced. Compiles once for each set.
  [[nodiscard]] Kernel with(const std::vector<Define>& defines) const;

  /// Reads the kernel's files again. If one does not compile, throws, and the old code stays.
  void reload();

  /// The most work-items in a group that every processor takes on which `target` may run it.
  /// `SIZE_MAX` if only callables run there.
  [[nodiscard]] std::size_t max_group_size(Target target = Target::any) const;

  [[nodiscard]] const std::string& name() const;
  explicit operator bool() const { return state_ != nullptr; }

  /// For the library's own use.
  explicit Kernel(std::shared_ptr<detail::KernelState> state) : state_(std::move(state)) {}
  [[nodiscard]] detail::KernelState* state() const { return state_.get(); }

 private:
  std::shared_ptr<detail::KernelState> state_;
};

}  // namespace ceria
