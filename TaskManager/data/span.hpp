#pragma once

#include <ceria/detail/argument.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace ceria::detail {

/// Bytes of the host's address space. All data is named this way, wherever it lies, so that
/// overlapping handles need no knowledge of each other.
struct Span {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;

  static Span of(const void* data, std::size_t bytes) {
    const auto address = reinterpret_cast<std::uintptr_t>(data);
    return {address, address + bytes};
  }

  [[nodiscard]] std::size_t size() const { return end - begin; }
  [[nodiscard]] bool empty() const { return begin >= end; }
  [[nodiscard]] std::byte* data() const {
    return reinterpret_cast<std::byte*>(begin);  // NOLINT(performance-no-int-to-ptr)
  }
  [[nodiscard]] bool contains(Span other) const { return begin <= other.begin && other.end <= end; }
  /// The common bytes; possibly `empty()`.
  [[nodiscard]] Span common(Span other) const {
    return {std::max(begin, other.begin), std::min(end, other.end)};
  }
  [[nodiscard]] bool overlaps(Span other) const { return !common(other).empty(); }
  friend bool operator==(Span, Span) = default;
};

inline bool is_buffer(const Argument& argument) { return argument.role <= Role::reduce; }

/// Whether the task itself touches bytes of this argument. It works on a copy of a reduction.
inline bool is_data(const Argument& argument) {
  return argument.role < Role::reduce && argument.count != 0;
}
inline bool reads(const Argument& argument) {
  return argument.role == Role::in || argument.role == Role::inout;
}
inline bool writes(const Argument& argument) {
  return argument.role == Role::out || argument.role == Role::inout;
}
inline std::size_t bytes_of(const Argument& argument) {
  return argument.count * argument.type->size;
}
inline Span span_of(const Argument& argument) {
  return Span::of(argument.data, bytes_of(argument));
}

/// An argument for plain bytes.
inline Argument bytes_argument(Role role, Span span, Storage* storage) {
  return {.role = role,
          .type = &type_of<std::byte>,
          .data = span.data(),
          .count = span.size(),
          .storage = storage};
}

}  // namespace ceria::detail
