#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace ceria::algorithms {

/// Writes elements to one place of an array for each digit, some cache lines at a time. Written one
/// by one, places that lie a power of two apart would keep evicting each other.
template <std::size_t Digits, class Bytes>
class DigitWriter {
 public:
  static constexpr std::size_t batch = 32;

  DigitWriter(std::byte* result, Bytes /*bytes*/) : result_(result) {}

  /// `element` follows `waiting` others, fewer than `batch`, that are to go to `place`.
  void put(std::size_t digit, std::size_t /*place*/, std::size_t waiting, const void* element) {
    std::memcpy(&held_[digit][waiting * Bytes::value], element, Bytes::value);
  }

  /// Writes those that wait, and asks for the memory of the next ones.
  void flush(std::size_t digit, std::size_t place, std::size_t waiting) {
    constexpr std::size_t cache_line = 64;
    std::byte* const first = result_ + place * Bytes::value;
    std::memcpy(first, held_[digit].data(), waiting * Bytes::value);
    const auto next = reinterpret_cast<std::uintptr_t>(first + waiting * Bytes::value);
    for (std::size_t ahead = 0; ahead < waiting * Bytes::value; ahead += cache_line) {
      __builtin_prefetch(reinterpret_cast<const void*>(next + cache_line - 1 + ahead), 1);
    }
  }

 private:
  std::byte* result_;
  std::array<std::array<std::byte, batch * Bytes::value>, Digits> held_;
};

/// Elements whose size is no constant go straight to their places.
template <std::size_t Digits>
class DigitWriter<Digits, std::size_t> {
 public:
  DigitWriter(std::byte* result, std::size_t bytes) : result_(result), bytes_(bytes) {}

  void put(std::size_t /*digit*/, std::size_t place, std::size_t waiting, const void* element) {
    std::memcpy(result_ + (place + waiting) * bytes_, element, bytes_);
  }
  void flush(std::size_t /*digit*/, std::size_t /*place*/, std::size_t /*waiting*/) {}

 private:
  std::byte* result_;
  std::size_t bytes_;
};

}  // namespace ceria::algorithms
