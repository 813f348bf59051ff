#pragma once

#include <sys/types.h>

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace ceria::detail::trace {

/// The next contents of a file. They go to a hidden file beside it, which takes its place when
/// they are complete, and whose lock keeps other writers away. Failures are `Error`s.
class DraftFile {
 public:
  /// Null if someone else has a draft of `path`. `what` names the contents in errors.
  static std::unique_ptr<DraftFile> open(const std::filesystem::path& path, std::string what);

  DraftFile(const DraftFile&) = delete;
  DraftFile& operator=(const DraftFile&) = delete;
  ~DraftFile();

  /// With its links followed.
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  void append(std::string_view bytes);
  void commit();

 private:
  DraftFile(std::filesystem::path path, std::string what);
  void resolve();
  bool lock();
  void flush();
  [[noreturn]] void refuse(const std::string& why) const;
  void require(bool succeeded) const;

  std::filesystem::path path_;
  const std::string what_;
  std::filesystem::path draft_;
  int descriptor_ = -1;
  pid_t owner_ = 0;  ///< the process that must remove the draft, if any
  std::string buffer_;
};

}  // namespace ceria::detail::trace
