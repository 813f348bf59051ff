#pragma once

#include <unistd.h>

#include <bit>
#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <stdexcept>
#include <string>
#include <system_error>
#include <vector>

namespace examples {

static_assert(std::endian::native == std::endian::little, "files hold little-endian keys");

/// Throws if the host cannot hold this many keys, rather than be killed while filling them.
inline void check_host_room(std::size_t count, std::size_t key_bytes) {
  const auto memory = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  if (count > memory / key_bytes) {
    throw std::runtime_error(std::to_string(count) + " keys of " + std::to_string(key_bytes) +
                             " bytes do not fit this machine's " + std::to_string(memory >> 20U) +
                             " MiB of memory");
  }
}

/// Reads a file or a pipe of raw keys to its end.
template <class Word>
std::vector<Word> read_keys(const std::filesystem::path& path) {
  const auto unreadable = [&] {
    return std::system_error(errno, std::generic_category(), "cannot read " + path.string());
  };
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rb"),
                                                             &std::fclose);
  if (!file) {
    throw unreadable();
  }
  constexpr std::size_t block = std::size_t{1} << 16U;
  std::vector<Word> keys;
  std::error_code no_size;
  if (const auto size = std::filesystem::file_size(path, no_size); !no_size) {
    check_host_room(size / sizeof(Word), sizeof(Word));
    keys.reserve(size / sizeof(Word) + block);
  }
  std::size_t bytes = 0;
  while (bytes == keys.size() * sizeof(Word)) {
    if (keys.size() + block > keys.capacity()) {
      check_host_room(2 * keys.size(), sizeof(Word));  // growing copies them
    }
    keys.resize(keys.size() + block);
    bytes += std::fread(&keys[keys.size() - block], 1, block * sizeof(Word), file.get());
  }
  if (std::ferror(file.get()) != 0) {
    throw unreadable();
  }
  if (bytes % sizeof(Word) != 0) {
    throw std::runtime_error(path.string() + ": its size, " + std::to_string(bytes) +
                             " bytes, is not a multiple of the key's " +
                             std::to_string(sizeof(Word)) + " bytes; check --type");
  }
  keys.resize(bytes / sizeof(Word));
  return keys;
}

}  // namespace examples
