#pragma once

#include "TaskManager/facts/facts.hpp"
#include "TaskManager/kernel/program.hpp"

namespace ceria::detail {

inline constexpr const char* no_compiler =
    "this Ceria was built without its compiler, which needs LLVM and Clang";

/// A kernel that Ceria's own compiler has read, and compiled for one processor.
struct CompiledKernel : DeviceKernel {
  /// One that divides the range, so that a CUDA kernel without a guard stays within it too. But
  /// where groups round a sum, it is the one that a GPU takes.
  [[nodiscard]] std::array<std::size_t, 3> choose_group(const Range& range) const override;

  std::string place;  ///< "file:line"
  KernelText text;
  Facts facts;
  Api language = Api::opencl;
  bool sees_groups = false;  ///< its results may depend on the groups
  bool needs_local = false;  ///< it has an `extern __shared__` array
};

/// A device that runs the PTX of Ceria's compiler. Any thread may call, once the device is open.
class PtxTarget {
 public:
  struct Entry {
    std::string symbol;
    Signature signature;
    // As in the compiler's `PtxKernel`.
    std::vector<unsigned> launch_words{};
    unsigned guarded_dimensions = 0;
    bool starts_early = false;
    /// In a driver's code: the symbols of the variables that its last parameters stand for.
    std::vector<std::string> variables{};
  };

  /// As 90 for 9.0.
  [[nodiscard]] virtual int compute_capability() const = 0;
  /// The toolkit's library of maths; empty if there is none.
  [[nodiscard]] virtual std::string libdevice() const = 0;
  /// Names what `assemble` uses, for the cache's key.
  [[nodiscard]] virtual std::string assembler() const = 0;

  /// Returns machine code.
  virtual std::string assemble(const std::string& ptx) = 0;
  /// Returns a kernel for each entry, with only its signature set.
  virtual std::vector<std::unique_ptr<CompiledKernel>> load_code(
      const std::string& code, const std::vector<Entry>& entries) = 0;

 protected:
  ~PtxTarget() = default;
};

}  // namespace ceria::detail
