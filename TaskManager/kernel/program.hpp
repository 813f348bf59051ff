#pragma once

#include "TaskManager/facts/facts.hpp"
#include "TaskManager/facts/late_form.hpp"
#include "TaskManager/kernel/signature.hpp"
#include "TaskManager/kernel/source.hpp"

#include <ceria/error.hpp>
#include <ceria/range.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace ceria::detail {

/// Everything that decides what a device's compiler produces.
struct BuildRequest {
  std::shared_ptr<const Source> source;
  std::string defines;  ///< from `define_lines`
  std::vector<std::string> options;
  /// A template instance to include, such as "scale<float>"; empty for other kernels.
  std::string instance;
  /// Variables of a CUDA file, which its kernels are to take as further buffers.
  std::vector<std::string> symbols{};
  // The rest is for Ceria's own compiler.
  Checks checks = Checks::none;
  LateForm late{};
  std::size_t group_size = 0;  ///< a GPU's code must leave enough registers for such groups
};

/// A kernel that is ready to launch on one processor. Back ends derive from it.
struct DeviceKernel {
  DeviceKernel() = default;
  DeviceKernel(const DeviceKernel&) = delete;
  DeviceKernel& operator=(const DeviceKernel&) = delete;
  virtual ~DeviceKernel() = default;

  /// The group of a launch that is given none; zeros if a driver chooses one that divides the
  /// range.
  [[nodiscard]] virtual std::array<std::size_t, 3> choose_group(const Range& /*range*/) const {
    return {};
  }

  Signature signature;
  std::string why_not;  ///< empty unless it cannot be launched
};

/// The kernels of one file on one device. It keeps alive what it needs of the driver, so it may
/// outlive the device. An instance's signature is named as the request spelled it.
struct Program {
  std::vector<std::unique_ptr<DeviceKernel>> kernels;
  std::optional<Error> refusal{};        ///< why there are none, where that is worth remembering
  HeaderNames headers{};                 ///< from the workers' compiler
  std::vector<std::string> variables{};  ///< those that `ceria::symbol` can name
  /// Set if its compiler has read files by itself. Tells whether they are as they were.
  std::function<bool()> is_current{};
};

/// Throws `not_found` unless the request's symbols are among a program's `variables`.
void check_symbols(const std::vector<std::string>& variables, const BuildRequest& request);

/// Throws the program's `refusal`, or unless it has one kernel of that name and the symbols of
/// `request`, which it was built from.
const DeviceKernel& find_kernel(const Program& program, const std::string& entry,
                                const BuildRequest& request);

/// A compiled program as the disk cache keeps it.
struct Binary {
  std::string code;
  std::vector<Signature> signatures;
  std::string notes;  ///< whatever else the back end needs to load it
};

/// Makes programs for one device, or for the workers. Any thread may call.
class ProgramCompiler {
 public:
  ProgramCompiler() = default;
  ProgramCompiler(const ProgramCompiler&) = delete;
  ProgramCompiler& operator=(const ProgramCompiler&) = delete;
  virtual ~ProgramCompiler() = default;

  /// Names the compiler and its target, for the cache's key.
  [[nodiscard]] virtual std::string compiler_identity() = 0;
  /// Optional: the program, if it was compiled when the running one was built.
  virtual std::optional<Binary> precompiled(const BuildRequest& /*request*/) {
    return std::nullopt;
  }
  /// Compiles from source, and describes the result in `binary`.
  virtual Program compile(const BuildRequest& request, Binary& binary) = 0;
  virtual Program load(const Binary& binary) = 0;
};

}  // namespace ceria::detail
