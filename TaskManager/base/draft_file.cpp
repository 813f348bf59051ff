#include "TaskManager/base/draft_file.hpp"

#include "TaskManager/base/text.hpp"
#include "TaskManager/base/utf8.hpp"

#include <ceria/error.hpp>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

namespace ceria::detail {

DraftFile::DraftFile(std::filesystem::path path, std::string what)
    : path_(std::move(path)), what_(std::move(what)) {}

DraftFile::~DraftFile() {
  if (owner_ == getpid()) {
    unlink(draft_.c_str());
  }
  if (descriptor_ >= 0) {
    close(descriptor_);
  }
}

void DraftFile::refuse(const std::string& why) const {
  throw Error(ErrorCode::io_error,
              text("cannot write ", what_, " to ", printable(path_.string()), ": ", why));
}

void DraftFile::require(bool succeeded) const {
  if (!succeeded) {
    refuse(std::generic_category().message(errno));
  }
}

void DraftFile::resolve() {
  struct stat status {};
  if (stat(path_.c_str(), &status) != 0) {
    require(errno == ENOENT && path_.has_filename());
  } else if (!S_ISREG(status.st_mode)) {
    refuse(S_ISDIR(status.st_mode) ? "it is a folder" : "it is not a regular file");
  } else {
    require(access(path_.c_str(), W_OK) == 0);
  }
  std::error_code error;
  // One at a time, as the last may point to a file that is yet to be made.
  while (std::filesystem::is_symlink(path_, error)) {
    path_ = path_.parent_path() / std::filesystem::read_symlink(path_);
  }
  if (auto whole = std::filesystem::weakly_canonical(path_, error); !error) {
    path_ = std::move(whole);
  }
  constexpr std::size_t longest_stem = 240;
  draft_ =
      path_.parent_path() / text(".", path_.filename().string().substr(0, longest_stem), ".ceria");
}

bool DraftFile::lock() {
  // A draft that a crash left behind has no lock, and is used again.
  descriptor_ = ::open(draft_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
  require(descriptor_ >= 0);
  if (flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    return false;
  }
  struct stat opened {};
  struct stat named {};
  require(fstat(descriptor_, &opened) == 0);
  if (stat(draft_.c_str(), &named) != 0 || named.st_ino != opened.st_ino) {
    return false;  // its writer has just finished
  }
  owner_ = getpid();
  require(ftruncate(descriptor_, 0) == 0);
  if (stat(path_.c_str(), &named) == 0) {
    fchmod(descriptor_, named.st_mode & 0777);
  }
  return true;
}

std::unique_ptr<DraftFile> DraftFile::open(const std::filesystem::path& path, std::string what) {
  std::unique_ptr<DraftFile> file(new DraftFile(path, std::move(what)));
  file->durable_ = true;
  file->resolve();
  return file->lock() ? std::move(file) : nullptr;
}

std::unique_ptr<DraftFile> DraftFile::open_private(const std::filesystem::path& path) {
  std::unique_ptr<DraftFile> file(new DraftFile(path, "the cache"));
  file->draft_ = std::filesystem::path(path).replace_extension(private_suffix);
  file->descriptor_ = mkostemp(file->draft_.data(), O_CLOEXEC);
  file->require(file->descriptor_ >= 0);
  file->owner_ = getpid();
  return file;
}

void DraftFile::append(std::string_view bytes) {
  buffer_ += bytes;
  if (buffer_.size() >= 1U << 16) {
    flush();
  }
}

void DraftFile::flush() {
  written_ += buffer_.size();
  // A write past the limit would end the process with SIGXFSZ.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && written_ > limit.rlim_cur) {
    refuse("it is too large for `ulimit -f`");
  }
  for (std::string_view rest = buffer_; !rest.empty();) {
    const ssize_t count = ::write(descriptor_, rest.data(), rest.size());
    require(count >= 0 || errno == EINTR);
    rest.remove_prefix(count > 0 ? static_cast<std::size_t>(count) : 0);
  }
  buffer_.clear();
}

void DraftFile::commit() {
  flush();
  require(!durable_ || fsync(descriptor_) == 0 || errno == EINVAL);
  require(rename(draft_.c_str(), path_.c_str()) == 0);
  owner_ = 0;
}

}  // namespace ceria::detail
