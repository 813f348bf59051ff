#pragma once

#include "examples/common/memory.hpp"

#include <unistd.h>

#include <bit>
#include <cerrno>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <system_error>
#include <vector>

namespace examples {

static_assert(std::endian::native == std::endian::little, "files hold little-endian numbers");

/// Reads a file or a pipe to its end, as bytes or as raw keys. Throws if that does not fit in
/// memory. `check_start` sees the first block, and may throw to spare reading the rest.
template <class Word>
std::vector<Word> read_whole(const std::filesystem::path& path,
                             const std::function<void(std::span<const Word>)>& check_start = {}) {
  const auto unreadable = [&] {
    return std::system_error(errno, std::generic_category(), "cannot read " + path.string());
  };
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rb"),
                                                             &std::fclose);
  if (!file) {
    throw unreadable();
  }
  constexpr std::size_t block = std::size_t{1} << 16U;
  std::vector<Word> words(block);
  std::size_t bytes = 0;
  const auto read_block = [&] {
    bytes += std::fread(&words[words.size() - block], 1, block * sizeof(Word), file.get());
    if (std::ferror(file.get()) != 0) {
      throw unreadable();
    }
  };
  read_block();
  if (check_start) {
    check_start(std::span(words).first(bytes / sizeof(Word)));
  }

  const std::string reading = "reading " + path.string();
  const std::size_t size = is_regular_file(path) ? file_size(path) / sizeof(Word) : 0;
  while (bytes == words.size() * sizeof(Word)) {
    if (words.size() + block > words.capacity()) {
      // A device such as /dev/zero or /dev/urandom never ends.
      const bool endless = is_character_file(path) && isatty(fileno(file.get())) == 0;
      const std::size_t room = (size >= words.size() ? size : words.size() / 2 * 3) + block;
      require_memory(reading, room, endless ? HUGE_VAL : sizeof(Word));
      words.reserve(room);
    }
    words.resize(words.size() + block);
    read_block();
  }
  if (bytes % sizeof(Word) != 0) {
    throw std::runtime_error(path.string() + ": its size, " + std::to_string(bytes) +
                             " bytes, is not a multiple of the key's " +
                             std::to_string(sizeof(Word)) + " bytes; check --type");
  }
  words.resize(bytes / sizeof(Word));
  return words;
}

}  // namespace examples
