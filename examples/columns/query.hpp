#pragma once

#include "examples/columns/column.hpp"
#include "examples/columns/number.hpp"

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

namespace columns {

/// A value for each row of a table: from one of its columns, or `through` a foreign key.
struct Source {
  Source(Column values) : column(std::move(values)) {}

  Column column;
  std::optional<Column> key;

  friend bool operator==(const Source&, const Source&) = default;
};

/// `column[key[row]]`. The key holds row numbers of `column`, and has no residual bits.
inline Source through(Column key, Column column) {
  Source source(std::move(column));
  source.key = std::move(key);
  return source;
}

/// A product like `price * (100 - discount)`. Whatever values its columns hold, each partial
/// product must lie from -2^63 to 2^64 - 1, and its extremes less than 2^64 apart.
struct Expression {
  struct Factor {
    explicit Factor(Source of, std::int64_t plus = 0, int times = 1)
        : source(std::move(of)), constant(plus), sign(times) {}

    Source source;
    std::int64_t constant;
    int sign;
  };

  Expression(const Column& column) { factors.emplace_back(column); }
  Expression(const Source& source, std::int64_t constant = 0, int sign = 1) {
    factors.emplace_back(source, constant, sign);
  }

  std::vector<Factor> factors;
};

inline Expression operator+(std::int64_t constant, const Source& source) {
  return {source, constant, 1};
}
inline Expression operator-(std::int64_t constant, const Source& source) {
  return {source, constant, -1};
}
inline Expression operator*(Expression left, const Expression& right) {
  left.factors.insert(left.factors.end(), right.factors.begin(), right.factors.end());
  return left;
}

/// The kernels know these by number.
enum class Fold : std::uint32_t { sum = 0, min = 1, max = 2 };

struct Aggregate {
  Fold fold;
  Expression of;
};

inline Aggregate sum(Expression of) { return {Fold::sum, std::move(of)}; }
inline Aggregate min(Expression of) { return {Fold::min, std::move(of)}; }
inline Aggregate max(Expression of) { return {Fold::max, std::move(of)}; }

/// The rows whose value lies from `least` to `most`, both included.
struct Between {
  Column column;
  Int least;
  Int most;
};

/// A query of one table. Matching rows are always counted.
struct Query {
  std::vector<Between> where{};    ///< all must hold
  std::vector<Source> group_by{};  ///< at most four
  std::vector<Aggregate> aggregates{};
  std::vector<Expression> project{};  ///< values wanted for each matching row
  bool list_rows = false;             ///< `project` implies it
};

/// A query's answer, in exact numbers or in bounds.
template <class Number>
struct Answer {
  struct Group {
    std::vector<Number> key;  ///< one for each of `group_by`
    Row row = 0;              ///< the first row of the group
    Number count{};
    std::vector<Number> values;  ///< one for each of `aggregates`
  };

  /// In order of key, and none empty: without `group_by` there is one, unless no row matches.
  std::vector<Group> groups;
  std::vector<Row> rows;                       ///< ascending, if they are wanted
  std::vector<std::vector<Number>> projected;  ///< for each of `project`, the values of `rows`
};

using Result = Answer<Int>;

/// What the approximations tell. Its rows are the candidates, which include all that match. A
/// group stands for all the exact ones whose keys it contains, taken together; there may be none.
using Estimate = Answer<Bounds>;

}  // namespace columns
