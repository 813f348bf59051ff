#pragma once

#include <sys/types.h>

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace ceria::detail {

/// The next contents of a file. They go to a draft beside it, which takes its place when they are
/// complete and is removed if they never are. Failures are `Error`s.
class DraftFile {
 public:
  /// What `open_private` adds to a name, as a pattern for `mkstemp`.
  static constexpr std::string_view private_suffix = ".draft-XXXXXX";

  /// For a file that the user names: links and permissions stay, and the old contents go only once
  /// the new are on disk. Null if someone else has a draft of it. `what` names the contents.
  static std::unique_ptr<DraftFile> open(const std::filesystem::path& path, std::string what);

  /// For a file of the cache: only this user can read it, a link in its place is replaced, and
  /// there may be many drafts at once. A crash of the machine may damage it.
  static std::unique_ptr<DraftFile> open_private(const std::filesystem::path& path);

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
  std::string draft_;
  int descriptor_ = -1;
  pid_t owner_ = 0;  ///< the process that must remove the draft, if any
  bool durable_ = false;
  std::size_t written_ = 0;
  std::string buffer_;
};

}  // namespace ceria::detail
