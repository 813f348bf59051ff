#include "TaskManager/base/cache_file.hpp"

#include "TaskManager/base/draft_file.hpp"

#include <ceria/error.hpp>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <memory>

namespace ceria::detail {
namespace {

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

}  // namespace

std::optional<std::string> read_cache_file(const std::filesystem::path& path, std::uintmax_t most) {
  const int file = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
  if (file < 0) {
    return std::nullopt;
  }
  const std::unique_ptr<const int, void (*)(const int*)> closer(
      &file, [](const int* open) { ::close(*open); });
  struct stat status {};
  if (fstat(file, &status) != 0 || !is_private_file(status) ||
      static_cast<std::uintmax_t>(status.st_size) > most) {
    return std::nullopt;
  }
  std::string bytes(static_cast<std::size_t>(status.st_size), '\0');
  if (::read(file, bytes.data(), bytes.size()) != status.st_size) {
    return std::nullopt;
  }
  return bytes;
}

void write_cache_file(const std::filesystem::path& path, std::string_view bytes) try {
  make_private_folders(path.parent_path());
  const auto draft = DraftFile::open_private(path);
  draft->append(bytes);
  draft->commit();
} catch (const Error&) {
  return;  // the next run makes it again
}

}  // namespace ceria::detail
