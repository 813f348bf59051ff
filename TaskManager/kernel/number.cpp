#include "TaskManager/kernel/number.hpp"

#include "TaskManager/base/managers.hpp"
#include "TaskManager/base/text.hpp"

#include <ceria/detail/closure.hpp>
#include <ceria/error.hpp>

#include <array>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>

namespace ceria::detail {
namespace {

static_assert(std::numeric_limits<long double>::digits >= 64, "it must hold every 64-bit integer");

template <class T>
T load(const void* value) {
  T number{};
  std::memcpy(&number, value, sizeof(T));
  return number;
}

bool to_half(long double number, std::uint64_t& result) {
  const long double size = std::fabs(number);
  const int exponent = size == 0 || !std::isfinite(size) ? -14 : std::max(std::ilogb(size), -14);
  const long double steps = std::ldexp(size, 10 - exponent);
  if (!(size <= 65504) || steps != std::floor(steps)) {
    return false;
  }
  const auto bits = static_cast<std::uint16_t>((std::signbit(number) ? 0x8000 : 0) +
                                               ((exponent + 14) << 10) + static_cast<int>(steps));
  std::memcpy(&result, &bits, sizeof(bits));
  return true;
}

}  // namespace

bool convert_number(Scalar from, const void* value, Scalar to, std::uint64_t& result) {
  if (from == Scalar::byte && to == Scalar::u8) {
    from = to;  // a character has no sign of its own
  }
  const long double number = with_type(
      from, [&]<class From>(From) { return static_cast<long double>(load<From>(value)); });
  if (to == Scalar::f16) {
    return to_half(number, result);
  }
  if (to == Scalar::byte && number > 127) {
    to = Scalar::u8;
  }
  return with_type(to, [&]<class To>(To converted) {
    using Limits = std::numeric_limits<To>;
    const bool special = Limits::has_infinity && !std::isfinite(number);
    if (!special && !(number >= Limits::lowest() && number <= Limits::max())) {
      return false;
    }
    converted = static_cast<To>(number);
    std::memcpy(&result, &converted, sizeof(To));
    return special || converted == number || (from == Scalar::f64 && to == Scalar::f32);
  });
}

std::string number_text(Scalar type, const void* value) {
  return with_type(type, [&]<class T>(T) {
    std::array<char, 40> digits{};
    return std::string(digits.data(),
                       std::to_chars(digits.begin(), digits.end(), +load<T>(value)).ptr);
  });
}

std::string type_text(const Type& type) {
  constexpr std::array names{"",      "bool",   "char",  "int8",   "uint8", "int16", "uint16",
                             "int32", "uint32", "int64", "uint64", "half",  "float", "double"};
  if (type.scalar == Scalar::none) {
    return type.size == 0 ? "void" : text("struct of ", type.size, " bytes");
  }
  const char* name = names.at(static_cast<std::size_t>(type.scalar));
  return type.lanes == 1 ? name : text(name, " x ", type.lanes, " (", type.size, " bytes)");
}

void check_number(std::size_t position, const Type& from, const void* value, const Type& to) {
  std::uint64_t converted = 0;
  if (is_number(from) && is_number(to) &&
      !convert_number(from.scalar, value, to.scalar, converted)) {
    before_throw();
    throw Error(ErrorCode::invalid_argument,
                text("argument ", position + 1, " of the callable is ", type_text(to),
                     ", which cannot hold ", number_text(from.scalar, value)));
  }
}

}  // namespace ceria::detail
