#include "tests/compiler/builtin_table.hpp"

#include <bit>
#include <cmath>

namespace ceria::compiler::test {
namespace {

__extension__ using Wide = __int128;
__extension__ using UnsignedWide = unsigned __int128;

/// One integer type's arithmetic.
struct Integers {
  int bits;
  Wide least;
  Wide greatest;

  explicit Integers(const NumberType& type)
      : bits(type.bytes * 8),
        least(static_cast<Wide>(type.least)),
        greatest(static_cast<Wide>(type.greatest)) {}

  [[nodiscard]] std::uint64_t pattern(Wide x) const { return x & ((Wide{1} << bits) - 1); }
  [[nodiscard]] Wide wrap(Wide x) const { return pattern(x - least) + least; }
  [[nodiscard]] Wide saturate(Wide x) const { return std::clamp(x, least, greatest); }
  [[nodiscard]] Wide high_product(Wide a, Wide b) const {
    return least < 0 ? a * b >> bits : static_cast<Wide>(UnsignedWide(a) * b >> bits);
  }
  [[nodiscard]] Wide saturated_mad(Wide a, Wide b, Wide c) const {
    Wide product = 0;
    return __builtin_mul_overflow(a, b, &product) || product > greatest - c ? greatest
                                                                            : saturate(product + c);
  }
  [[nodiscard]] Wide rotate(Wide a, Wide b) const {
    const UnsignedWide shifted = UnsignedWide{pattern(a)} << pattern(b) % bits;
    return wrap(pattern(static_cast<Wide>(shifted | shifted >> bits)));
  }
};

// NOLINTBEGIN(bugprone-macro-parentheses): a lambda's body
#define IS(value)                                                       \
  [=](Exact first, Exact second, Exact third) -> std::optional<Exact> { \
    [[maybe_unused]] const auto a = static_cast<Wide>(first);           \
    [[maybe_unused]] const auto b = static_cast<Wide>(second);          \
    [[maybe_unused]] const auto c = static_cast<Wide>(third);           \
    return static_cast<Exact>(value);                                   \
  }
// NOLINTEND(bugprone-macro-parentheses)

Exact round_by(const std::string& mode, Exact x) {
  return mode == "_rtz"   ? std::trunc(x)
         : mode == "_rtp" ? std::ceil(x)
         : mode == "_rtn" ? std::floor(x)
                          : std::rint(x);
}

/// Rounds to a floating-point type of so many digits, whose normal numbers end at 2^`lowest`.
Exact round_to_float(const std::string& mode, Exact x, int digits, int lowest, Exact greatest) {
  if (x == 0 || !std::isfinite(x)) {
    return x;
  }
  const int step = std::max(std::ilogb(x), lowest) - digits + 1;
  const Exact value = std::ldexp(round_by(mode, std::ldexp(x, -step)), step);
  const bool inwards = mode == "_rtz" || mode == (x < 0 ? "_rtp" : "_rtn");
  return std::fabs(value) <= greatest ? value : std::copysign(inwards ? greatest : HUGE_VALL, x);
}

Reference conversion(const NumberType& from, const NumberType& to, bool saturates,
                     const std::string& mode) {
  return [=, &from, &to](Exact a, Exact, Exact) -> std::optional<Exact> {
    if (to.is_float) {
      return round_to_float(mode, a, to.digits, to.bytes == 4 ? -126 : -1022, to.greatest);
    }
    const Exact whole = round_by(mode.empty() ? "_rtz" : mode, a);
    if (saturates || (whole >= to.least && whole <= to.greatest)) {
      return std::isnan(a) ? 0 : std::clamp(whole, to.least, to.greatest);
    }
    return from.is_float ? std::nullopt
                         : std::optional<Exact>(Integers(to).wrap(static_cast<Wide>(a)));
  };
}

const std::vector<std::string> rounding_modes{"", "_rte", "_rtz", "_rtp", "_rtn"};

Exact value_of_half(int bits) {
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  const Exact size = exponent == 31  ? (fraction == 0 ? HUGE_VALL : NAN)
                     : exponent == 0 ? std::ldexp(Exact(fraction), -24)
                                     : std::ldexp(Exact(fraction + 1024), exponent - 25);
  return bits >= 0x8000 ? -size : size;
}

}  // namespace

Cases integer_cases(const std::string& type) {
  const Integers t(number_type(type));
  const std::string unsigned_type = t.least < 0 ? "u" + type : type;
  const std::string signed_type = unsigned_type.substr(1);
  const std::vector<std::string> one{type, type};
  const std::vector<std::string> two{type, type, type};
  const std::vector<std::string> three{type, type, type, type};
  const std::string number = "(" + type + ")";
  const std::string top = "(" + signed_type + "#)(c & (" + signed_type +
                          ")(TRUE < 0 ? -1 : -1L << " + std::to_string(t.bits - 1) + "))";
  Cases cases{
      {"abs(a)", {unsigned_type, type}, IS(a < 0 ? -a : a)},
      {"abs_diff(a, b)", {unsigned_type, type, type}, IS(a < b ? b - a : a - b)},
      {"add_sat(a, b)", two, IS(t.saturate(a + b))},
      {"sub_sat(a, b)", two, IS(t.saturate(a - b))},
      {"hadd(a, b)", two, IS((a + b) >> 1)},
      {"rhadd(a, b)", two, IS((a + b + 1) >> 1)},
      {"clamp(a, min(b, c), max(b, c))", three, IS(std::clamp(a, std::min(b, c), std::max(b, c)))},
      {"clamp(a, " + number + "2, " + number + "99)", one, IS(std::clamp<Wide>(a, 2, 99))},
      {"clz(a)", one, IS(t.bits - std::bit_width(t.pattern(a)))},
      {"popcount(a)", one, IS(std::popcount(t.pattern(a)))},
      {"mul_hi(a, b)", two, IS(t.high_product(a, b))},
      {"mad_hi(a, b, c)", three, IS(t.wrap(t.high_product(a, b) + c))},
      {"mad_sat(a, b, c)", three, IS(t.saturated_mad(a, b, c))},
      {"max(a, b)", two, IS(std::max(a, b))},
      {"min(a, b)", two, IS(std::min(a, b))},
      {"max(a, " + number + "5)", one, IS(std::max<Wide>(a, 5))},
      {"min(a, " + number + "5)", one, IS(std::min<Wide>(a, 5))},
      {"rotate(a, b)", two, IS(t.rotate(a, b))},
      {"bitselect(a, b, c)", three, IS((a & ~c) | (b & c))},
      {"select(a, b, " + top + ")", {type, type, type, signed_type}, IS(c < 0 ? b : a)},
      {"select(a, b, as_" + unsigned_type + "#(" + top + "))",
       {type, type, type, signed_type},
       IS(c < 0 ? b : a)},
      {"a / b", two, IS(t.wrap(b == 0 ? a : a / b))},
      {"a % b", two, IS(b == 0 ? 0 : a % b)},
  };
  if (t.bits < 64) {
    const std::string wider = *(std::find(integer_types.begin(), integer_types.end(), type) + 2);
    cases.push_back({"upsample(a, b)", {wider, type, unsigned_type}, IS(a * (1L << t.bits) + b)});
  }
  if (t.bits == 32) {
    cases.push_back({"mul24(a, b)", two, IS(t.wrap(a * b)), 0, 0, true, (1 << 23) - 1});
    cases.push_back({"mad24(a, b, c)", three, IS(t.wrap(a * b + c)), 0, 0, true, (1 << 23) - 1});
  }
  return cases;
}

Cases conversion_cases(const std::string& from) {
  std::vector<std::string> targets = integer_types;
  targets.insert(targets.end(), {"float", "double"});
  Cases cases;
  for (const std::string& to : targets) {
    for (const std::string& mode : rounding_modes) {
      for (const bool saturates : {false, true}) {
        if (!saturates || !number_type(to).is_float) {
          std::string text = "convert_" + to;
          text.append(saturates ? "#_sat" : "#").append(mode).append("(a)");
          cases.push_back(
              {text, {to, from}, conversion(number_type(from), number_type(to), saturates, mode)});
        }
      }
    }
  }
  return cases;
}

Cases half_cases() {
  Cases cases;
  for (const std::string aligned : {"", "a"}) {
    const std::string load = "vload" + aligned + "_half#(0, (half*)&h)";
    cases.push_back({"vstore#(a, 0, (ushort*)&h), " + load,
                     {"float", "ushort"},
                     IS(value_of_half(static_cast<int>(a)))});
    for (const std::string type : {"float", "double"}) {
      for (const std::string& mode : rounding_modes) {
        std::string text = "vstore" + aligned;
        text.append("_half#").append(mode).append("(a, 0, (half*)&h), ").append(load);
        cases.push_back({text, {"float", type}, [=](Exact a, Exact, Exact) {
                           return round_to_float(mode, a, 11, -14, 65504);
                         }});
      }
    }
  }
  return cases;
}

#undef IS

}  // namespace ceria::compiler::test
