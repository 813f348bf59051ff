#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

namespace examples {

/// A file that is replaced whole or not at all: the bytes go to a file beside it, which `commit`
/// renames. Links and permissions stay. A device, a pipe or /dev/stdout is written directly.
/// Failures throw `std::system_error` with the file's name.
class OutputFile {
 public:
  /// Throws now if the file cannot be written, so open it before long work.
  explicit OutputFile(std::filesystem::path path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  /// Without `commit`, leaves the old file as it was.
  ~OutputFile();

  void write(std::span<const std::byte> bytes);
  void commit();

 private:
  void open_draft();
  void discard();
  void check(bool succeeded) const;

  std::filesystem::path path_;    // as the user spelled it
  std::filesystem::path target_;  // with links followed
  std::filesystem::path draft_;   // empty unless one exists
  int descriptor_ = -1;
};

}  // namespace examples
