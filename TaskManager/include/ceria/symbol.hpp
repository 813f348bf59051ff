#pragma once

#include <ceria/access.hpp>
#include <ceria/error.hpp>

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

namespace ceria {

/// What `symbol` returns.
template <class T, detail::Role Mode>
struct Symbol {
  std::string name;
  Buffer<T> buffer;
};

/// After a kernel's arguments: gives a `__constant__` or `__device__` variable of its CUDA file the
/// buffer's contents for this task. With `out` or `inout`, the buffer gets what the kernel writes.
template <class T, detail::Role Mode>
Symbol<T, Mode> symbol(std::string name, Access<T, Mode> access) {
  static_assert(
      Mode == detail::Role::in || Mode == detail::Role::out || Mode == detail::Role::inout,
      "symbol() takes in(), out() or inout() of a buffer");
  if (access.split) {
    throw Error(ErrorCode::invalid_argument, "the symbol " + name + " cannot be split");
  }
  return {std::move(name), std::move(access.buffer)};
}

namespace detail {

template <class T>
inline constexpr bool is_symbol = false;
template <class T, Role Mode>
inline constexpr bool is_symbol<Symbol<T, Mode>> = true;

template <class... A>
constexpr bool has_symbols_last() {
  bool seen = false;
  for (const bool is : std::array<bool, sizeof...(A)>{is_symbol<A>...}) {
    if (std::exchange(seen, is) && !is) {
      return false;
    }
  }
  return true;
}

/// Their names, in order.
template <class... A>
auto symbols_among(const A&... arguments) {
  static_assert(has_symbols_last<A...>(), "symbol() comes after the kernel's arguments");
  std::array<std::string_view, (std::size_t{0} + ... + is_symbol<A>)> names;
  [[maybe_unused]] auto add = [next = names.data()]<class Given>(const Given& argument) mutable {
    if constexpr (is_symbol<Given>) {
      *next++ = argument.name;
    }
  };
  (add(arguments), ...);
  return names;
}

}  // namespace detail
}  // namespace ceria
