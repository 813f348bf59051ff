#pragma once

#include "examples/columns/engine.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <limits>
#include <map>
#include <random>
#include <string>
#include <vector>

namespace columns::test {

/// Random values from `least` to `most`, with both of those among them.
template <class T>
std::vector<T> random_values(std::size_t size, T least = std::numeric_limits<T>::min(),
                             T most = std::numeric_limits<T>::max()) {
  static std::mt19937_64 random;
  std::vector<T> values(size);
  std::ranges::generate(values, [&] { return std::uniform_int_distribution(least, most)(random); });
  if (size > 2) {
    values[size / 2] = least;
    values[size - 1] = most;
  }
  return values;
}

/// Remembers the plain values of the columns that it makes, and checks queries row by row.
class Reference {
 public:
  explicit Reference(ceria::TaskManager& manager) : manager_(manager) {}

  template <class T>
  Column column(const std::vector<T>& values, unsigned bits) {
    plain_.push_back({Column(manager_, values, bits), {values.begin(), values.end()}});
    return plain_.back().first;
  }

  [[nodiscard]] Int value(const Source& source, Row row) const {
    const auto& values = std::ranges::find(plain_, source.column, &Entry::first)->second;
    return values.at(source.key ? value(*source.key, row) : row);
  }

  [[nodiscard]] Result scan(const Query& query, std::size_t rows) const {
    Result result;
    result.projected.resize(query.project.size());
    std::map<std::vector<Int>, Result::Group> groups;
    for (Row row = 0; row < rows; ++row) {
      const auto holds = [&](const Between& range) {
        return Bounds{range.least, range.most}.contains(value(range.column, row));
      };
      if (!std::ranges::all_of(query.where, holds)) {
        continue;
      }
      Result::Group own{{}, row, 1, {}};
      for (const Source& key : query.group_by) {
        own.key.push_back(value(key, row));
      }
      for (const Aggregate& aggregate : query.aggregates) {
        own.values.push_back(product(aggregate.of, row));
      }
      if (const auto [place, is_new] = groups.emplace(own.key, own); !is_new) {
        merge(query, place->second, own);
      }
      if (query.list_rows || !query.project.empty()) {
        result.rows.push_back(row);
      }
      for (std::size_t i = 0; i < query.project.size(); ++i) {
        result.projected[i].push_back(product(query.project[i], row));
      }
    }
    for (const auto& [key, group] : groups) {
      result.groups.push_back(group);
    }
    return result;
  }

  /// Expects the scan's result, after an estimate whose bounds hold it. Returns the estimate.
  Estimate check(Engine& engine, const Query& query, std::size_t rows) const {
    const Result expected = scan(query, rows);
    Estimate estimate;
    const auto keep = [&](const Estimate& given) { estimate = given; };
    EXPECT_EQ(text(engine.run(query, keep)), text(expected));
    EXPECT_EQ(text(engine.run(query)), text(expected));
    expect_bounds_groups(query, estimate, expected);
    expect_bounds_rows(estimate, expected);
    return estimate;
  }

 private:
  using Entry = std::pair<Column, std::vector<Int>>;

  [[nodiscard]] Int product(const Expression& expression, Row row) const {
    Int result = 1;
    for (const auto& [source, constant, sign] : expression.factors) {
      result *= constant + sign * value(source, row);
    }
    return result;
  }

  static void merge(const Query& query, Result::Group& into, const Result::Group& other) {
    into.row = std::min(into.row, other.row);
    into.count += other.count;
    for (std::size_t i = 0; i < into.values.size(); ++i) {
      const auto [low, high] = std::minmax(into.values[i], other.values[i]);
      const Fold fold = query.aggregates[i].fold;
      into.values[i] = fold == Fold::sum ? low + high : fold == Fold::min ? low : high;
    }
  }

  static std::string text(const Result& result) {
    std::string all;
    const auto add = [&](const char* label, const auto& values) {
      all += label;
      for (const Int each : values) {
        all += ' ' + to_string(each);
      }
    };
    for (const Result::Group& group : result.groups) {
      add("; key", group.key);
      add(", row and count", std::vector<Int>{group.row, group.count});
      add(", values", group.values);
    }
    add("; rows", result.rows);
    for (const std::vector<Int>& values : result.projected) {
      add("; projected", values);
    }
    return all;
  }

  static bool all_within(const std::vector<Bounds>& bounds, const std::vector<Int>& values) {
    return std::ranges::equal(bounds, values, &Bounds::contains);
  }

  static void expect_bounds_groups(const Query& query, const Estimate& estimate,
                                   const Result& exact) {
    std::size_t covered = 0;
    for (const Estimate::Group& bounds : estimate.groups) {
      Result::Group together;
      for (const Result::Group& group : exact.groups) {
        if (!all_within(bounds.key, group.key)) {
          continue;
        }
        ++covered;
        if (together.count == 0) {
          together = group;
        } else {
          merge(query, together, group);
        }
      }
      EXPECT_TRUE(bounds.count.contains(together.count));
      EXPECT_TRUE(together.count == 0 || all_within(bounds.values, together.values));
      EXPECT_TRUE(together.count == 0 || bounds.row <= together.row);
    }
    EXPECT_EQ(covered, exact.groups.size());
  }

  static void expect_bounds_rows(const Estimate& estimate, const Result& exact) {
    ASSERT_TRUE(std::ranges::includes(estimate.rows, exact.rows));
    for (std::size_t i = 0; i < exact.rows.size(); ++i) {
      const auto at =
          std::ranges::lower_bound(estimate.rows, exact.rows[i]) - estimate.rows.begin();
      for (std::size_t j = 0; j < exact.projected.size(); ++j) {
        ASSERT_TRUE(estimate.projected.at(j).at(at).contains(exact.projected[j][i]));
      }
    }
  }

  ceria::TaskManager& manager_;
  std::vector<Entry> plain_;
};

}  // namespace columns::test
