#include "TaskManager/trace/draft_file.hpp"

#include "TaskManager/support/text.hpp"
#include "TaskManager/trace/format.hpp"

#include <ceria/error.hpp>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <set>

namespace ceria::detail::trace {
namespace {

int number_in(const char* variable) {
  int number = -1;
  if (const char* value = std::getenv(variable)) {
    std::from_chars(value, value + std::strlen(value), number);
  }
  return number;
}

/// ".rank3" in one of several processes that a launcher started. They need not overlap in time or
/// share a machine, so a lock would not keep them apart.
std::string rank_suffix() {
  for (const auto& [rank, size] :
       {std::pair("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
        std::pair("PMI_RANK", "PMI_SIZE"), std::pair("SLURM_PROCID", "SLURM_STEP_NUM_TASKS")}) {
    if (number_in(rank) >= 0 && number_in(size) > 1) {
      return text(".rank", number_in(rank));
    }
  }
  return {};
}

struct ClaimedNames {
  std::mutex mutex;  ///< guards both
  std::set<std::filesystem::path> taken;
  std::map<std::filesystem::path, std::size_t> tried;
};

}  // namespace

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
  file->resolve();
  return file->lock() ? std::move(file) : nullptr;
}

void DraftFile::append(std::string_view bytes) {
  buffer_ += bytes;
  if (buffer_.size() >= 1U << 16) {
    flush();
  }
}

void DraftFile::flush() {
  for (std::string_view rest = buffer_; !rest.empty();) {
    const ssize_t count = ::write(descriptor_, rest.data(), rest.size());
    require(count >= 0 || errno == EINTR);
    rest.remove_prefix(count > 0 ? static_cast<std::size_t>(count) : 0);
  }
  buffer_.clear();
}

void DraftFile::commit() {
  flush();
  require(fsync(descriptor_) == 0 || errno == EINVAL);
  require(rename(draft_.c_str(), path_.c_str()) == 0);
  owner_ = 0;
}

std::unique_ptr<DraftFile> claim_trace_file(const std::filesystem::path& wanted) {
  static auto* const names = new ClaimedNames;  // managers may be made while statics are destroyed
  std::string rank = rank_suffix();
  if (wanted.stem().string().ends_with(rank) || wanted.extension() == rank) {
    rank.clear();  // `mpi::share_node` has put it there
  }
  const std::lock_guard lock(names->mutex);
  for (std::size_t number = names->tried[wanted] + 1;; ++number) {
    std::filesystem::path path = wanted;
    // A folder keeps its name, and so is refused.
    if (std::error_code error; path.has_filename() && !is_directory(path, error)) {
      path.replace_filename(text(wanted.stem().string(), rank, number > 1 ? text(".", number) : "",
                                 wanted.extension().string()));
    }
    std::unique_ptr<DraftFile> file = DraftFile::open(path, "the trace");
    if (file && names->taken.insert(file->path()).second) {
      names->tried[wanted] = number;
      return file;
    }
  }
}

}  // namespace ceria::detail::trace
