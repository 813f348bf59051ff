#pragma once

#include "TaskManager/kernel/source_macros.hpp"

#include <ceria/device_info.hpp>
#include <ceria/kernel_options.hpp>

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace ceria::detail {

/// A kernel file as clean UTF-8 with its includes inlined, and `#line` marks that keep the
/// compiler's messages on the user's own files and lines.
struct Source {
  Api api = Api::opencl;
  std::string name;  ///< the file as messages name it
  std::string text;
  /// Set if macros name some of its headers, which `text` then lacks. Makes it again with those.
  std::function<Source(const HeaderNames&)> with_headers{};
  bool is_compiled = false;  ///< `text` is PTX, or the bytes of a cubin or fatbin file
};

/// Finds and reads `file` and all it includes. Uses `include_dirs` and `api` of the options.
Source load_source(const std::filesystem::path& file, const KernelOptions& options);

/// The same for text given by the program, which messages call `name`.
Source make_source(std::string_view text, std::string_view name, const KernelOptions& options);

/// `#define` lines to put before a source. Their order does not depend on that of `defines`, and
/// the last definition of a name wins. Throws for a name or value that would not stay one define.
std::string define_lines(const std::vector<Define>& defines);

}  // namespace ceria::detail
