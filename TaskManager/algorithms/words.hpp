#pragma once

// Elements of any type, which are only ever copied.

#include <ceria/buffer.hpp>
#include <ceria/kernel_options.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <type_traits>
#include <vector>

namespace ceria::algorithms {

/// How a kernel file sees an element: as the widest words that its size and its addresses allow.
class Words {
 public:
  Words(std::size_t element_bytes, std::initializer_list<Buffer<const std::byte>> buffers) {
    std::uintptr_t all = element_bytes | sizeof(std::uint64_t);
    for (const Buffer<const std::byte>& buffer : buffers) {
      all |= reinterpret_cast<std::uintptr_t>(detail::BufferAccess::data(buffer));
    }
    bytes_ = std::size_t{1} << std::countr_zero(all);
    count_ = element_bytes / bytes_;
  }

  [[nodiscard]] bool is_one_wide_word() const { return bytes_ == 8 && count_ == 1; }
  [[nodiscard]] std::string text() const { return type() + "[" + std::to_string(count_) + "]"; }
  [[nodiscard]] std::vector<Define> defines() const {
    return {{"WORD", type()}, {"WORDS", count_}};
  }

 private:
  [[nodiscard]] std::string type() const {
    return std::array{"uchar", "ushort", "uint", "ulong"}.at(std::countr_zero(bytes_));
  }

  std::size_t bytes_;
  std::size_t count_;
};

/// Calls `body(bytes)`, with a constant for the usual sizes, whose `memcpy` is then a move or two.
template <class Body>
void with_element_size(std::size_t bytes, Body body) {
  const auto call_if = [&](auto usual) { return bytes == usual && (body(usual), true); };
  const auto among = [&]<std::size_t... Usual>(std::index_sequence<Usual...>) {
    return (call_if(std::integral_constant<std::size_t, Usual>{}) || ...);
  };
  if (!among(std::index_sequence<1, 2, 4, 8, 12, 16, 24>{})) {
    body(bytes);
  }
}

}  // namespace ceria::algorithms
