#pragma once

#include "examples/columns/query.hpp"

#include <algorithm>
#include <cstdint>
#include <vector>

namespace columns {

/// Appends the rows and projected values of `part` to those of `whole`.
template <class Number>
void append_rows(Answer<Number>& whole, const Answer<Number>& part) {
  whole.rows.insert(whole.rows.end(), part.rows.begin(), part.rows.end());
  for (std::size_t i = 0; i < part.projected.size(); ++i) {
    whole.projected[i].insert(whole.projected[i].end(), part.projected[i].begin(),
                              part.projected[i].end());
  }
}

/// Puts rows and their projected values in ascending order of row.
template <class Number>
void sort_rows(Answer<Number>& answer) {
  std::vector<std::uint64_t> order(answer.rows.size());  // a row, and then its place
  for (std::size_t i = 0; i < order.size(); ++i) {
    order[i] = std::uint64_t{answer.rows[i]} << 32U | i;
  }
  std::sort(order.begin(), order.end());
  const auto permute = [&](auto& list) {
    const auto unsorted = list;
    for (std::size_t i = 0; i < order.size(); ++i) {
      list[i] = unsorted[static_cast<std::uint32_t>(order[i])];
    }
  };
  permute(answer.rows);
  std::for_each(answer.projected.begin(), answer.projected.end(), permute);
}

}  // namespace columns
