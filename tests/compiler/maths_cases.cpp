// The bounds are those of the OpenCL 1.2 specification, sections 7.4 and 7.5.
#include "tests/compiler/builtin_table.hpp"

#include <cmath>
#include <numbers>

namespace ceria::compiler::test {
namespace {

using Maybe = std::optional<Exact>;
constexpr Exact pi = std::numbers::pi_v<Exact>;
constexpr Exact not_a_number = std::numeric_limits<Exact>::quiet_NaN();

// NOLINTBEGIN(bugprone-macro-parentheses): a lambda's body
#define IS(value)                                                                              \
  [=]([[maybe_unused]] Exact a, [[maybe_unused]] Exact b, [[maybe_unused]] Exact c) -> Maybe { \
    return value;                                                                              \
  }
// NOLINTEND(bugprone-macro-parentheses)

Maybe only_if(bool specified, Exact value) { return specified ? Maybe(value) : std::nullopt; }

/// Reduced to the nearest zero first, which is exact.
Exact sin_pi(Exact x) {
  const Exact whole = std::rint(x);
  const Exact sign = std::fmod(whole, 2) == 0 ? 1 : -1;
  return x == whole && std::isfinite(x) ? std::copysign(0.0L, x)
                                        : sign * std::sin(pi * (x - whole));
}

Exact cos_pi(Exact x) {
  const Exact value = sin_pi(std::fabs(std::remainder(x, 2)) + 0.5L);
  return value == 0 ? 0.0L : value;
}

Exact power_of_positive(Exact x, Exact y) {
  const bool undefined = x < 0 || std::isnan(x) || std::isnan(y) || (x == 1 && std::isinf(y)) ||
                         (y == 0 && (x == 0 || std::isinf(x)));
  return undefined ? not_a_number : std::pow(std::fabs(x), y);
}

Exact root(Exact x, Exact n) {
  const bool is_odd = std::fmod(n, 2) != 0;
  const Exact size = std::pow(std::fabs(x), 1 / n);
  return n == 0 || (x < 0 && !is_odd) ? not_a_number : is_odd ? std::copysign(size, x) : size;
}

/// The low 7 bits of the quotient that `remainder` uses, with its sign.
Maybe low_quotient(Exact x, Exact y) {
  const Exact within = std::fmod(std::fabs(x), 128 * std::fabs(y));
  const Exact bits = std::fmod(std::rint((within - std::remainder(within, y)) / std::fabs(y)), 128);
  return only_if(std::isfinite(x) && std::isfinite(y) && y != 0,
                 std::signbit(x) != std::signbit(y) ? -bits : bits);
}

Exact by_size(Exact a, Exact b, bool larger) {
  if (std::fabs(a) > std::fabs(b) || std::fabs(a) < std::fabs(b)) {
    return (std::fabs(a) > std::fabs(b)) == larger ? a : b;
  }
  return larger ? std::fmax(a, b) : std::fmin(a, b);
}

Exact smooth(Exact low, Exact high, Exact x) {
  const Exact t = std::clamp<Exact>((x - low) / (high - low), 0, 1);
  return t * t * (3 - 2 * t);
}

int exponent_of(Exact x) {
  int exponent = 0;
  std::frexp(x, &exponent);
  return std::isfinite(x) ? exponent : 0;
}

template <class T>
Cases maths_cases_of(const std::string& type) {
  const std::vector<std::string> one{type, type};
  const std::vector<std::string> two{type, type, type};
  const std::vector<std::string> three{type, type, type, type};
  const std::vector<std::string> with_int{type, type, "int"};
  const bool single = sizeof(T) == 4;
  const std::string number = "(" + type + ")";
  const Exact below_one = std::nextafter(T{1}, T{0});
  const double epsilon = std::numeric_limits<T>::epsilon();
  const auto cast = [](Exact x) { return static_cast<T>(x); };
  Exact whole = 0;
  return {
      {"a + b", two, IS(cast(a) + cast(b))},
      {"a * b", two, IS(cast(a) * cast(b))},
      {"a / b", two, IS(cast(a) / cast(b))},
      {"acos(a)", one, IS(std::acos(a)), 4},
      {"acosh(a)", one, IS(std::acosh(a)), 4},
      {"acospi(a)", one, IS(std::acos(a) / pi), 5},
      {"asin(a)", one, IS(std::asin(a)), 4},
      {"asinh(a)", one, IS(std::asinh(a)), 4},
      {"asinpi(a)", one, IS(std::asin(a) / pi), 5},
      {"atan(a)", one, IS(std::atan(a)), 5},
      {"atan2(a, b)", two, IS(std::atan2(a, b)), 6},
      {"atanh(a)", one, IS(std::atanh(a)), 5},
      {"atanpi(a)", one, IS(std::atan(a) / pi), 5},
      {"atan2pi(a, b)", two, IS(std::atan2(a, b) / pi), 6},
      {"cbrt(a)", one, IS(std::cbrt(a)), 2},
      {"ceil(a)", one, IS(std::ceil(a))},
      {"copysign(a, b)", two, IS(std::copysign(a, b))},
      {"cos(a)", one, IS(std::cos(a)), 4},
      {"cosh(a)", one, IS(std::cosh(a)), 4},
      {"cospi(a)", one, IS(cos_pi(a)), 4},
      {"erfc(a)", one, IS(std::erfc(a)), 16},
      {"erf(a)", one, IS(std::erf(a)), 16},
      {"exp(a)", one, IS(std::exp(a)), 3},
      {"exp2(a)", one, IS(std::exp2(a)), 3},
      {"exp10(a)", one, IS(std::pow(10.0L, a)), 3},
      {"expm1(a)", one, IS(std::expm1(a)), 3},
      {"fabs(a)", one, IS(std::fabs(a))},
      {"fdim(a, b)", two, IS(std::fdim(cast(a), cast(b)))},
      {"floor(a)", one, IS(std::floor(a))},
      {"fma(a, b, c)", three, IS(std::fma(cast(a), cast(b), cast(c)))},
      {"fmax(a, b)", two, IS(std::fmax(a, b)), 0, 0, false},
      {"fmax(a, " + number + "2)", one, IS(std::fmax(a, 2))},
      {"fmin(a, b)", two, IS(std::fmin(a, b)), 0, 0, false},
      {"fmin(a, " + number + "2)", one, IS(std::fmin(a, 2))},
      {"fmod(a, b)", two, IS(std::fmod(a, b))},
      {"fract(a, &t)", one,
       IS(std::isinf(a) || a == 0 ? std::copysign(0.0L, a)
          : std::isnan(a)         ? a
                                  : std::min<Exact>(cast(a) - std::floor(cast(a)), below_one))},
      {"fract(a, &t), t", one, IS(std::floor(a))},
      {"frexp(a, &n)", one, IS(std::ldexp(a, -exponent_of(a)))},
      {"frexp(a, &n), n", {"int", type}, IS(exponent_of(a))},
      {"hypot(a, b)", two, IS(std::hypot(a, b)), 4},
      {"ilogb(a)", {"int", type}, IS(only_if(!std::isnan(a) && a != 0, std::ilogb(a)))},
      {"convert_int#(ilogb(a) == FP_ILOGB0) * TRUE",
       {"int", type},
       IS(only_if(!std::isnan(a), a == 0))},
      {"convert_int#(ilogb(a) == FP_ILOGBNAN) * TRUE",
       {"int", type},
       IS(only_if(!std::isinf(a) && a != 0, std::isnan(a)))},
      {"ldexp(a, b)", with_int, IS(std::ldexp(a, static_cast<int>(b)))},
      {"ldexp(a, -130)", one, IS(std::ldexp(a, -130))},
      // The specification gives `lgamma` no bound.
      {"lgamma(a)", one, IS(std::lgamma(a)), 16, 64 * epsilon, false},
      {"lgamma_r(a, &n)", one, IS(std::lgamma(a)), 16, 64 * epsilon, false},
      {"lgamma_r(a, &n), n",
       {"int", type},
       IS(only_if(std::isfinite(a) && (a > 0 || a != std::floor(a)),
                  a < 0 && std::fmod(std::floor(a), 2) != 0 ? -1 : 1))},
      {"log(a)", one, IS(std::log(a)), 3},
      {"log2(a)", one, IS(std::log2(a)), 3},
      {"log10(a)", one, IS(std::log10(a)), 3},
      {"log1p(a)", one, IS(std::log1p(a)), 2},
      {"logb(a)", one, IS(std::logb(a))},
      {"mad(a, b, c)", three, IS(a * b + c), 1, 1600 * epsilon, false, 40},
      {"maxmag(a, b)", two, IS(by_size(a, b, true)), 0, 0, false},
      {"minmag(a, b)", two, IS(by_size(a, b, false)), 0, 0, false},
      {"modf(a, &t)", one, [=](Exact a, Exact, Exact) mutable { return std::modf(a, &whole); }},
      {"modf(a, &t), t", one, IS(std::trunc(a))},
      {"nan(a)", {type, single ? "uint" : "ulong"}, IS(not_a_number)},
      {"nextafter(a, b)", two, IS(std::nextafter(cast(a), cast(b)))},
      {"pow(a, b)", two, IS(std::pow(a, b)), 16},
      {"pown(a, b)", with_int, IS(std::pow(a, b)), 16},
      {"powr(a, b)", two, IS(power_of_positive(a, b)), 16},
      {"remainder(a, b)", two, IS(std::remainder(a, b))},
      {"remquo(a, b, &n)", two, IS(std::remainder(a, b))},
      {"remquo(a, b, &n), n % 128", {"int", type, type}, IS(low_quotient(a, b))},
      {"rint(a)", one, IS(std::rint(a))},
      {"rootn(a, b)", with_int, IS(root(a, b)), 16},
      {"round(a)", one, IS(std::round(a))},
      {"rsqrt(a)", one, IS(1 / std::sqrt(a)), 2},
      {"sin(a)", one, IS(std::sin(a)), 4},
      {"sincos(a, &t)", one, IS(std::sin(a)), 4},
      {"sincos(a, &t), t", one, IS(std::cos(a)), 4},
      {"sinh(a)", one, IS(std::sinh(a)), 4},
      {"sinpi(a)", one, IS(sin_pi(a)), 4},
      {"sqrt(a)", one, IS(std::sqrt(cast(a)))},
      {"tan(a)", one, IS(std::tan(a)), 5},
      {"tanh(a)", one, IS(std::tanh(a)), 5},
      {"tanpi(a)", one, IS(sin_pi(a) / cos_pi(a)), 6},
      {"tgamma(a)", one, IS(std::tgamma(a)), 16},
      {"trunc(a)", one, IS(std::trunc(a))},

      {"clamp(a, b, c)", three, IS(only_if(b <= c, std::fmin(std::fmax(a, b), c))), 0, 0, false},
      {"clamp(a, " + number + "1, " + number + "3)", one, IS(std::fmin(std::fmax(a, 1), 3))},
      {"degrees(a)", one, IS(a * 180 / pi), 2},
      {"radians(a)", one, IS(a * pi / 180), 2},
      {"max(a, b)", two, IS(std::max(a, b)), 0, 0, false, 1e30},
      {"max(a, " + number + "2)", one, IS(std::fmax(a, 2)), 0, 0, false, 1e30},
      {"min(a, b)", two, IS(std::min(a, b)), 0, 0, false, 1e30},
      {"min(a, " + number + "2)", one, IS(std::fmin(a, 2)), 0, 0, false, 1e30},
      {"mix(a, b, c)", three, IS(only_if(c >= 0 && c <= 1, a + (b - a) * c)), 1, 200 * epsilon,
       false, 40},
      {"mix(a, b, " + number + "0.25f)", two, IS(a + (b - a) / 4), 1, 200 * epsilon, false, 40},
      {"step(a, b)", two, IS(b < a ? 0 : 1)},
      {"step(" + number + "2, a)", one, IS(a < 2 ? 0 : 1)},
      {"smoothstep(a, b, c)", three, IS(only_if(a < b, a < b ? smooth(a, b, c) : 0)), 1,
       8 * epsilon, false, 40},
      {"smoothstep(" + number + "-1, " + number + "3, a)", one, IS(smooth(-1, 3, a)), 1,
       8 * epsilon, false, 40},
      {"sign(a)", one,
       IS(std::isnan(a) ? 0
          : a == 0      ? a
                        : std::copysign(1.0L, a))},
  };
}

}  // namespace

Cases maths_cases(const std::string& type) {
  return type == "float" ? maths_cases_of<float>(type) : maths_cases_of<double>(type);
}

// The `half_` functions may be 8192 ulp off, and need not handle subnormal numbers. The `native_`
// ones have no bound, and are held to about the same for modest arguments.
Cases fast_maths_cases() {
  const std::vector<std::string> one{"float", "float"};
  const std::vector<std::string> two{"float", "float", "float"};
  const auto is_normal = [](Exact x) { return std::fabs(x) >= 0x1p-126L; };
  const Cases functions{
      {"cos(a)", one, IS(std::cos(a))},
      {"divide(a, b)", two, IS(only_if(is_normal(b), a / b))},
      {"exp(a)", one, IS(std::exp(a))},
      {"exp2(a)", one, IS(std::exp2(a))},
      {"exp10(a)", one, IS(std::pow(10.0L, a))},
      {"log(a)", one, IS(only_if(is_normal(a), std::log(a)))},
      {"log2(a)", one, IS(only_if(is_normal(a), std::log2(a)))},
      {"log10(a)", one, IS(only_if(is_normal(a), std::log10(a)))},
      {"powr(a, b)", two, IS(only_if(a > 0 && is_normal(a), std::pow(a, b)))},
      {"recip(a)", one, IS(only_if(is_normal(a), 1 / a))},
      {"rsqrt(a)", one, IS(only_if(is_normal(a), 1 / std::sqrt(a)))},
      {"sin(a)", one, IS(std::sin(a))},
      {"sqrt(a)", one, IS(only_if(is_normal(a), std::sqrt(a)))},
      {"tan(a)", one, IS(only_if(std::fabs(std::tan(a)) < 100, std::tan(a)))},
  };
  Cases cases;
  for (const Case& function : functions) {
    cases.push_back({"half_" + function.text, function.types, function.reference, 8192, 0x1p-126,
                     false, 65536});
    cases.push_back(
        {"native_" + function.text, function.types, function.reference, 8192, 1e-5, false, 8});
  }
  return cases;
}

Cases relational_cases(const std::string& type) {
  const NumberType& number = number_type(type);
  const Exact least_normal = number.bytes == 4 ? 0x1p-126L : 0x1p-1022L;
  const std::vector<std::pair<std::string, Reference>> tests{
      {"isequal(a, b)", IS(a == b)},
      {"isnotequal(a, b)", IS(a != b)},
      {"isgreater(a, b)", IS(a > b)},
      {"isgreaterequal(a, b)", IS(a >= b)},
      {"isless(a, b)", IS(a < b)},
      {"islessequal(a, b)", IS(a <= b)},
      {"islessgreater(a, b)", IS(std::islessgreater(a, b))},
      {"isordered(a, b)", IS(!std::isunordered(a, b))},
      {"isunordered(a, b)", IS(std::isunordered(a, b))},
      {"isfinite(a)", IS(std::isfinite(a))},
      {"isinf(a)", IS(std::isinf(a))},
      {"isnan(a)", IS(std::isnan(a))},
      {"isnormal(a)", IS(std::isfinite(a) && std::fabs(a) >= least_normal)},
      {"signbit(a)", IS(std::signbit(a))},
  };
  Cases cases;
  for (const auto& [text, reference] : tests) {
    cases.push_back({"convert_int#(" + text + ") * TRUE", {"int", type, type}, reference});
  }
  // A vector is selected by the top bit and a scalar by any, so a scalar gets only the top one.
  const std::string bits = number.bytes == 4 ? "int" : "long";
  const std::string top =
      "(c & (" + bits + ")(TRUE < 0 ? -1 : -1L << " + std::to_string(number.bytes * 8 - 1) + "))";
  const std::vector<std::string> types{type, type, type, bits};
  cases.push_back({"select(a, b, " + top + ")", types, IS(c < 0 ? b : a)});
  cases.push_back({"select(a, b, as_u" + bits + "#" + top + ")", types, IS(c < 0 ? b : a)});
  cases.push_back({"bitselect(a, b, (" + type + "#)-0.0f)", types, IS(std::copysign(a, b))});
  return cases;
}

#undef IS

}  // namespace ceria::compiler::test
