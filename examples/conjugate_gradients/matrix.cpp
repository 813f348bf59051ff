#include "examples/conjugate_gradients/matrix.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

namespace cg {
namespace {

long double row_times(const Matrix& matrix, std::size_t row, std::span<const double> vector) {
  long double sum = 0;
  for (std::size_t k = matrix.starts[row]; k < matrix.starts[row + 1]; ++k) {
    sum += static_cast<long double>(matrix.values[k]) * vector[matrix.columns[k]];
  }
  return sum;
}

}  // namespace

double Matrix::at(std::size_t row, std::size_t column) const {
  const auto end = columns.begin() + starts[row + 1];
  const auto found = std::lower_bound(columns.begin() + starts[row], end, column);
  return found != end && *found == column ? values[found - columns.begin()] : 0;
}

Matrix assemble(std::size_t rows, std::vector<Entry> entries) {
  const auto place = [](const Entry& entry) { return std::tuple(entry.row, entry.column); };
  std::ranges::stable_sort(entries, {}, place);

  Matrix matrix;
  matrix.starts.resize(rows + 1);
  matrix.columns.reserve(entries.size());
  matrix.values.reserve(entries.size());
  for (std::size_t k = 0; k < entries.size(); ++k) {
    if (k > 0 && place(entries[k]) == place(entries[k - 1])) {
      matrix.values.back() += entries[k].value;
      continue;
    }
    ++matrix.starts[entries[k].row + 1];
    matrix.columns.push_back(entries[k].column);
    matrix.values.push_back(entries[k].value);
  }
  std::partial_sum(matrix.starts.begin(), matrix.starts.end(), matrix.starts.begin());
  return matrix;
}

Matrix poisson(std::size_t side) {
  const std::size_t rows = side * side * side;
  Matrix matrix;
  matrix.starts.reserve(rows + 1);
  matrix.columns.reserve(7 * rows);
  matrix.values.reserve(7 * rows);
  const auto add = [&](std::size_t column, double value) {
    matrix.columns.push_back(static_cast<std::uint32_t>(column));
    matrix.values.push_back(value);
  };
  for (std::size_t row = 0; row < rows; ++row) {
    for (const std::size_t step : {side * side, side, std::size_t{1}}) {
      if (row / step % side > 0) {
        add(row - step, -1);
      }
    }
    add(row, 6);
    for (const std::size_t step : {std::size_t{1}, side, side * side}) {
      if (row / step % side + 1 < side) {
        add(row + step, -1);
      }
    }
    matrix.starts.push_back(static_cast<std::uint32_t>(matrix.values.size()));
  }
  return matrix;
}

double relative_residual(const Matrix& matrix, std::span<const double> x,
                         std::span<const double> b) {
  long double left = 0;
  long double whole = 0;
  for (std::size_t row = 0; row < b.size(); ++row) {
    const long double wanted = b[row];
    const long double difference = wanted - row_times(matrix, row, x);
    left += difference * difference;
    whole += wanted * wanted;
  }
  return static_cast<double>(std::sqrt(whole > 0 ? left / whole : left));
}

}  // namespace cg
