#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <typeinfo>
#include <vector>

namespace ceria::detail {

/// A number's representation. `none` is a struct; `byte` is a character of either sign.
enum class Scalar : std::uint8_t {
  none,
  boolean,
  byte,
  i8,
  u8,
  i16,
  u16,
  i32,
  u32,
  i64,
  u64,
  f16,
  f32,
  f64,
};

/// Numbers side by side in a struct. Of an array of structs, only the first has members.
struct Member {
  std::string name;  ///< "mass", or "place.x"
  std::size_t offset = 0;
  Scalar scalar = Scalar::none;
  std::size_t count = 1;
};

/// What argument checks know of a type, be it the host's or a kernel's.
struct Type {
  Scalar scalar = Scalar::none;
  std::uint32_t lanes = 1;                  ///< above 1 for vectors
  std::size_t size = 0;                     ///< 0 for `void`, or where it is unknown
  const std::type_info* identity = {};      ///< host types only
  const std::vector<Member>* members = {};  ///< of a host's struct, if its language tells them
  std::size_t row = 0;  ///< of a host's numbers: how many make a row, if their array tells
};

// NOLINTBEGIN(bugprone-sizeof-expression): T may be a pointer, passed by value
template <class T>
constexpr Scalar scalar_of() {
  if constexpr (std::is_same_v<T, bool>) {
    return Scalar::boolean;
  } else if constexpr (std::is_same_v<T, char> || std::is_same_v<T, std::byte>) {
    return Scalar::byte;
  } else if constexpr (std::is_enum_v<T>) {
    return scalar_of<std::underlying_type_t<T>>();
  } else if constexpr (std::is_integral_v<T> && sizeof(T) <= 8) {
    constexpr int width = sizeof(T) == 8 ? 3 : static_cast<int>(sizeof(T) / 2);
    return static_cast<Scalar>(static_cast<int>(Scalar::i8) + 2 * width +
                               (std::is_unsigned_v<T> ? 1 : 0));
  } else if constexpr (std::is_same_v<T, float>) {
    return Scalar::f32;
  } else if constexpr (std::is_same_v<T, double>) {
    return Scalar::f64;
  } else {
    return Scalar::none;
  }
}

template <class T>
inline constexpr Type type_of{scalar_of<T>(), 1, sizeof(T), &typeid(T)};
// NOLINTEND(bugprone-sizeof-expression)

template <class T, std::size_t Lanes>
inline constexpr Type type_of<std::array<T, Lanes>>{
    scalar_of<T>(), Lanes, sizeof(std::array<T, Lanes>), &typeid(std::array<T, Lanes>)};

}  // namespace ceria::detail
