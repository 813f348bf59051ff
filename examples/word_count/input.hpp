#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <span>
#include <string>
#include <system_error>

namespace word_count {

/// An open file, or standard input for the name "-".
class Input {
 public:
  /// The outcome of one read. A count below what was asked for is the end.
  struct Read {
    std::size_t count = 0;
    std::error_code error{};
  };

  /// Throws `std::system_error` if the file cannot be opened.
  explicit Input(const std::string& name)
      : descriptor_(name == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                : open(name.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (descriptor_ < 0) {
      throw std::system_error(errno, std::generic_category());
    }
    struct stat status {};
    start_ = lseek(descriptor_, 0, SEEK_CUR);
    if (fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode) && start_ >= 0 &&
        status.st_size > start_) {
      size_ = status.st_size - start_;
    }
  }
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;
  ~Input() { close(descriptor_); }

  /// The bytes to expect, or 0 where that is unknown. Files can grow, so this is only a hint.
  [[nodiscard]] std::uint64_t size() const { return size_; }

  /// Whether reads may run at once. If not, each must follow the one before it.
  [[nodiscard]] bool seekable() const { return size_ > 0; }

  /// Fills `block` with the bytes from `offset`, as far as there are any.
  Read read(std::span<std::uint8_t> block, std::uint64_t offset) {
    Read result;
    while (result.count < block.size() && !ended_) {
      const std::span<std::uint8_t> rest = block.subspan(result.count);
      const auto position = static_cast<off_t>(start_ + offset + result.count);
      const ssize_t count = seekable() ? pread(descriptor_, rest.data(), rest.size(), position)
                                       : ::read(descriptor_, rest.data(), rest.size());
      if (count > 0) {
        result.count += count;
      } else if (count == 0 || errno != EINTR) {
        if (count < 0) {
          result.error.assign(errno, std::generic_category());
        }
        if (!seekable()) {
          ended_ = true;
        }
        break;
      }
    }
    return result;
  }

  /// Leaves the position after the bytes counted, for the next reader of standard input.
  void consume(std::uint64_t bytes) const {
    if (seekable()) {
      lseek(descriptor_, static_cast<off_t>(start_ + bytes), SEEK_SET);
    }
  }

 private:
  int descriptor_;
  off_t start_ = 0;
  std::uint64_t size_ = 0;
  bool ended_ = false;  // a terminal would go on giving lines after its end of file
};

}  // namespace word_count
