// Square sparse matrices in compressed rows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace cg {

/// Row i has the entries from `starts[i]` to `starts[i + 1]`, by ascending column.
struct Matrix {
  std::vector<std::uint32_t> starts{0};
  std::vector<std::uint32_t> columns;
  std::vector<double> values;

  [[nodiscard]] std::size_t rows() const { return starts.size() - 1; }
  /// Zero where there is no entry.
  [[nodiscard]] double at(std::size_t row, std::size_t column) const;
};

struct Entry {
  std::uint32_t row;
  std::uint32_t column;
  double value;
};

/// Entries come in any order, and those at one place add up.
Matrix assemble(std::size_t rows, std::vector<Entry> entries);

/// The largest side whose entries can be counted in 32 bits.
inline constexpr std::size_t largest_side = 849;

/// What `poisson` takes for a row: its start, and seven columns and values.
inline constexpr std::size_t poisson_row_bytes = 8 * sizeof(std::uint32_t) + 7 * sizeof(double);

/// The seven-point Laplacian on a cube of `side`^3 unknowns, with zeros around it.
Matrix poisson(std::size_t side);

/// |b - Ax| / |b|, or |Ax| if b is zero; in extended precision and without Ceria.
double relative_residual(const Matrix& matrix, std::span<const double> x,
                         std::span<const double> b);

}  // namespace cg
