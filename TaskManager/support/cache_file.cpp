#include "TaskManager/support/cache_file.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

namespace ceria::detail {
namespace {

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) {
      ::close(number_);
    }
  }
  [[nodiscard]] int get() const { return number_; }

 private:
  int number_;
};

/// Only what this user alone can have written is fit to use.
bool is_private_file(const struct stat& status) {
  return S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

void make_private_folders(const std::filesystem::path& folder) {
  std::filesystem::path partial;
  for (const std::filesystem::path& part : folder) {
    partial /= part;
    ::mkdir(partial.c_str(), S_IRWXU);
  }
}

/// A write past the process's limit would raise SIGXFSZ.
bool within_file_size_limit(std::size_t bytes) {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) != 0 || bytes <= limit.rlim_cur;
}

}  // namespace

std::optional<std::string> read_cache_file(const std::filesystem::path& path, std::uintmax_t most) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  struct stat status {};
  if (file.get() < 0 || fstat(file.get(), &status) != 0 || !is_private_file(status) ||
      static_cast<std::uintmax_t>(status.st_size) > most) {
    return std::nullopt;
  }
  std::string bytes(static_cast<std::size_t>(status.st_size), '\0');
  if (::read(file.get(), bytes.data(), bytes.size()) != status.st_size) {
    return std::nullopt;
  }
  return bytes;
}

void write_cache_file(const std::filesystem::path& path, std::string_view bytes) {
  if (!within_file_size_limit(bytes.size())) {
    return;
  }
  make_private_folders(path.parent_path());
  std::string draft = std::filesystem::path(path).replace_extension(cache_draft_suffix);
  const Descriptor file(mkostemp(draft.data(), O_CLOEXEC));
  if (file.get() >= 0 && (::write(file.get(), bytes.data(), bytes.size()) != std::ssize(bytes) ||
                          ::rename(draft.c_str(), path.c_str()) != 0)) {
    ::unlink(draft.c_str());
  }
}

}  // namespace ceria::detail
