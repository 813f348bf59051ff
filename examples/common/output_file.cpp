#include "examples/common/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <string>
#include <system_error>
#include <utility>

namespace examples {
namespace {

namespace fs = std::filesystem;

/// Whether `path` names one of this process's descriptors, as /dev/fd/1 does.
bool names_descriptor(const fs::path& path) {
  std::error_code ignored;
  return fs::is_symlink(path, ignored) &&
         fs::equivalent(path.parent_path(), "/proc/self/fd", ignored);
}

/// Follows links up to a descriptor or a name that is no link, and need not exist.
fs::path follow_links(fs::path path) {
  constexpr int most_links = 40;  // past this the system reports a loop
  std::error_code ignored;
  for (int i = 0; i < most_links && fs::is_symlink(path, ignored) && !names_descriptor(path); ++i) {
    path = path.parent_path() / fs::read_symlink(path);
  }
  return path;
}

}  // namespace

OutputFile::OutputFile(fs::path path) : path_(std::move(path)), target_(follow_links(path_)) {
  struct stat status {};
  const bool exists = stat(target_.c_str(), &status) == 0;
  check(exists || errno == ENOENT);
  if (names_descriptor(target_)) {
    descriptor_ = fcntl(std::stoi(target_.filename().string()), F_DUPFD_CLOEXEC, 0);
    check(descriptor_ >= 0);
  } else if (exists && !S_ISREG(status.st_mode)) {
    descriptor_ = open(target_.c_str(), O_WRONLY | O_CLOEXEC);
    check(descriptor_ >= 0);
  } else {
    check(!exists || access(target_.c_str(), W_OK) == 0);
    // Only a trial: a run that is interrupted before it writes leaves nothing behind.
    open_draft();
    discard();
  }
}

OutputFile::~OutputFile() { discard(); }

void OutputFile::write(std::span<const std::byte> bytes) {
  open_draft();
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    check(written >= 0 || errno == EINTR);
    bytes = bytes.subspan(written > 0 ? written : 0);
  }
}

void OutputFile::commit() {
  open_draft();
  struct stat old {};
  if (!draft_.empty() && stat(target_.c_str(), &old) == 0) {
    fchmod(descriptor_, old.st_mode & ACCESSPERMS);  // some file systems have no permissions
    check(fsync(descriptor_) == 0);                  // the old contents go only once these are safe
  }
  check(close(std::exchange(descriptor_, -1)) == 0);
  check(draft_.empty() || rename(draft_.c_str(), target_.c_str()) == 0);
  draft_.clear();
}

void OutputFile::open_draft() {
  while (descriptor_ < 0) {
    fs::path draft = target_.parent_path() / (".ceria-" + std::to_string(std::random_device{}()));
    descriptor_ = open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
    check(descriptor_ >= 0 || errno == EEXIST);
    if (descriptor_ >= 0) {
      draft_ = std::move(draft);
    }
  }
}

void OutputFile::discard() {
  if (descriptor_ >= 0) {
    close(std::exchange(descriptor_, -1));
  }
  if (!draft_.empty()) {
    unlink(draft_.c_str());
    draft_.clear();
  }
}

void OutputFile::check(bool succeeded) const {
  if (!succeeded) {
    const int cause = errno;
    throw std::system_error(cause, std::generic_category(), "cannot write " + path_.string());
  }
}

}  // namespace examples
