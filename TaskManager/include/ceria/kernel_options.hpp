#pragma once

#include <ceria/device_info.hpp>
#include <ceria/export.hpp>

#include <concepts>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace ceria {
namespace detail {
/// A number as a C literal that reads back to the same bits, in any locale.
CERIA_API std::string literal(long long value);
CERIA_API std::string literal(unsigned long long value);
CERIA_API std::string literal(float value);
CERIA_API std::string literal(double value);

/// Makes `contents` findable as the kernel file `name`; `ceria_embed_kernels` calls it.
/// The text must stay in memory until `remove_embedded_file`.
CERIA_API void add_embedded_file(std::string_view name, std::string_view contents);
CERIA_API void remove_embedded_file(std::string_view name, std::string_view contents) noexcept;
}  // namespace detail

/// A preprocessor definition: `{"TILE", 16}`, `{"DT", 0.04}`, `{"KEY", "uint"}` or `{"FAST"}`.
struct Define {
  std::string name;
  std::string value;

  Define(std::string macro, std::string text = "1")
      : name(std::move(macro)), value(std::move(text)) {}
  template <std::signed_integral Number>
  Define(std::string macro, Number number)
      : Define(std::move(macro), detail::literal(static_cast<long long>(number))) {}
  template <std::unsigned_integral Number>
  Define(std::string macro, Number number)
      : Define(std::move(macro), detail::literal(static_cast<unsigned long long>(number))) {}
  template <std::floating_point Number>
  Define(std::string macro, Number number) : Define(std::move(macro), detail::literal(number)) {}

  friend bool operator==(const Define&, const Define&) = default;
};

/// How a kernel file is compiled.
struct KernelOptions {
  std::vector<Define> defines{};
  std::vector<std::filesystem::path> include_dirs{};
  /// Compiler flags, such as "-cl-fast-relaxed-math" or "-DA=1 -DB=2".
  std::vector<std::string> options{};
  /// The language. Default: by the file's extension; for source text, CUDA if it has `__global__`.
  std::optional<Api> api{};
  /// Macros that `Kernel::with` is to define. Until all are defined the file is read but not
  /// compiled, and submitting the kernel is an error.
  std::vector<std::string> needs{};
  /// Turns off the checks of its accesses, at submission and as it runs.
  bool unchecked = false;
};

/// One entry of `TaskManager::register_tasks`.
struct KernelFile {
  std::filesystem::path file;
  std::string entry;
  KernelOptions options{};
};

}  // namespace ceria
