#pragma once

#include "TaskManager/kernel/program.hpp"

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace ceria::detail {

/// 32 hex digits that change with anything that could change the compiled program.
std::string program_key(const std::string& compiler_identity, const BuildRequest& request);

/// Compiled programs on disk, one file each, shared between threads and processes without locks.
/// A missing, damaged or foreign entry reads as absent, and a failed write is dropped.
class ProgramStore {
 public:
  static constexpr std::uint32_t format_version = 1;
  static constexpr std::uintmax_t default_capacity = std::uintmax_t{256} << 20U;

  struct Usage {
    std::size_t files = 0;
    std::uintmax_t bytes = 0;
  };

  /// Keeps its entries in `cache_dir`/programs; an empty path keeps none.
  explicit ProgramStore(const std::filesystem::path& cache_dir,
                        std::uintmax_t capacity = default_capacity);

  [[nodiscard]] std::optional<Binary> load(const std::string& key) const;
  /// Also removes the least recently used entries that exceed the capacity.
  void save(const std::string& key, Binary binary) const;

  [[nodiscard]] Usage usage() const;
  /// Removes the store's own files and no others. Throws `io_error` if one stays.
  void clear() const;

 private:
  void trim() const;

  std::filesystem::path folder_;
  std::uintmax_t capacity_;
};

}  // namespace ceria::detail
