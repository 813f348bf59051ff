#pragma once

#include "tests/compiler/program.hpp"

#include <functional>
#include <limits>

/// Built-in functions that work lane by lane, each with a reference.
namespace ceria::compiler::test {

/// Holds every value of every type, and 11 more bits than a double.
using Exact = long double;

/// One of OpenCL's scalar types.
struct NumberType {
  std::string name;
  int bytes;
  bool is_float;
  int digits;
  Exact least;
  Exact greatest;
  Exact (*read)(const char* from);
  void (*write)(char* to, Exact value);
};

/// By its name in OpenCL C.
const NumberType& number_type(const std::string& name);

inline const std::vector<std::string> integer_types{"char", "uchar", "short", "ushort",
                                                    "int",  "uint",  "long",  "ulong"};

/// Nothing where the specification leaves the result open.
using Reference = std::function<std::optional<Exact>(Exact a, Exact b, Exact c)>;

struct Case {
  /// An expression of `a`, `b` and `c`, in which `#` is the width. It may use `t`, of a's type,
  /// `n`, an `int#`, and `h`, room for 16 halves. `TRUE` is a comparison's 1 or -1.
  std::string text;
  std::vector<std::string> types;  ///< of the result, then of each argument
  Reference reference;
  double ulps = 0;           ///< 0 for the correctly rounded result
  double absolute = 0;       ///< an error that is allowed however small the result
  bool signed_zeros = true;  ///< the sign of a zero is specified
  Exact limit = std::numeric_limits<Exact>::infinity();  ///< larger arguments are not tried
};

using Cases = std::vector<Case>;

Cases maths_cases(const std::string& type);
Cases fast_maths_cases();
Cases integer_cases(const std::string& type);
Cases relational_cases(const std::string& type);
Cases conversion_cases(const std::string& from);
Cases half_cases();

/// The widths at which to try the case of this number.
using Widths = std::function<std::vector<int>(std::size_t)>;

/// A file that calls each case.
std::string source_of(const Cases& cases, const Widths& widths);

/// Runs the cases on special and random arguments, and reports the worst miss of each.
void check_cases(Target target, const Cases& cases, const Widths& widths);

}  // namespace ceria::compiler::test
