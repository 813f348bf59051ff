#pragma once

#include "TaskManager/base/locks.hpp"

#include <array>
#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace ceria::detail {

inline constexpr std::size_t max_source_file_bytes = std::size_t{16} << 20U;

/// Where a kernel file or a header may be: on disk, or among the embedded files.
struct SourcePlace {
  std::filesystem::path path;
  bool embedded = false;

  /// Whether a file, and not a folder, is there.
  [[nodiscard]] bool exists() const;
  /// The same for every path to one file.
  [[nodiscard]] std::string identity() const;
  /// The file's bytes. Throws if it cannot be read, is too large, or is embedded ambiguously.
  [[nodiscard]] std::string read() const;

  bool operator<(const SourcePlace& other) const {
    return embedded != other.embedded ? other.embedded : path < other.path;
  }
};

/// The places to try for a kernel file, in order: as given, `CERIA_KERNEL_PATH`, beside the
/// executable. An embedded file yields to `CERIA_KERNEL_PATH` alone, so that what happens to be in
/// the working folder cannot replace it.
std::vector<SourcePlace> places_of_kernel(const std::filesystem::path& file);

/// The places to try for a header of `includer`, whose path is empty for text without a file.
std::vector<SourcePlace> places_of_header(const std::filesystem::path& header, bool angled,
                                          const SourcePlace& includer,
                                          const std::vector<std::filesystem::path>& include_dirs);

struct SourceBytes {
  SourcePlace place;
  std::string identity;
  std::string bytes;
};

/// The files of one source, each as it was first read. Relative paths start from the folder that
/// was the working one when this was made. Any thread may call.
class SourceSnapshot {
 public:
  SourceSnapshot();

  /// The first of `places` that exists, or null. A file that is reached in two folders, by a link,
  /// has a result for each, as it has other neighbours there.
  std::shared_ptr<const SourceBytes> find(const std::vector<SourcePlace>& places);

 private:
  struct Files {
    std::map<std::array<std::string, 2>, std::shared_ptr<const SourceBytes>> by_file_and_folder;
    std::map<std::vector<SourcePlace>, std::shared_ptr<const SourceBytes>> by_search;
  };

  std::filesystem::path working_folder_;
  Guarded<Files> files_;
};

/// "looked for a, b and c", for a message.
std::string describe_search(const std::vector<SourcePlace>& places);

/// Throws `limit_exceeded` if `bytes` is more than a source file may have.
void check_source_size(std::size_t bytes, const std::string& name);

}  // namespace ceria::detail
