#pragma once

#include <ceria/detail/type.hpp>

#include <cstdint>
#include <string>

namespace ceria::detail {

/// Whether the type is one number, rather than a vector or a struct.
inline bool is_number(const Type& type) { return type.scalar != Scalar::none && type.lanes == 1; }

/// Calls `visit` with a zero of the type; a host has no `f16`.
template <class Visit>
auto with_type(Scalar scalar, Visit visit) {
  switch (scalar) {
    case Scalar::boolean:
      return visit(bool{});
    case Scalar::byte:
    case Scalar::i8:
      return visit(std::int8_t{});
    case Scalar::u8:
      return visit(std::uint8_t{});
    case Scalar::i16:
      return visit(std::int16_t{});
    case Scalar::u16:
      return visit(std::uint16_t{});
    case Scalar::i32:
      return visit(std::int32_t{});
    case Scalar::u32:
      return visit(std::uint32_t{});
    case Scalar::i64:
      return visit(std::int64_t{});
    case Scalar::u64:
      return visit(std::uint64_t{});
    case Scalar::f32:
      return visit(float{});
    default:
      return visit(double{});
  }
}

/// Writes the number at `value` to the start of `result` as a `to`. False if that would change
/// it; only a `double` may be rounded, to a `float`.
bool convert_number(Scalar from, const void* value, Scalar to, std::uint64_t& result);

std::string number_text(Scalar type, const void* value);

/// "int32", "float x 4" or "a struct of 12 bytes".
std::string type_text(const Type& type);

}  // namespace ceria::detail
