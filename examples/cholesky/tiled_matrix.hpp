#pragma once

#include <algorithm>
#include <ceria/ceria.hpp>
#include <cstddef>

namespace cholesky {

/// Where the tiles of a symmetric matrix's lower triangle lie in one array: down each column of
/// tiles, from the diagonal. A tile is column-major, and those of the last row may be short.
struct Tiling {
  int order = 0;  ///< rows of the matrix
  int tile = 1;   ///< rows of a full tile

  [[nodiscard]] int tiles() const { return (order + tile - 1) / tile; }

  /// The rows of the tiles in row `i`, and the columns of those in column `i`.
  [[nodiscard]] int size(int i) const { return std::min(tile, order - i * tile); }

  [[nodiscard]] std::size_t elements(int i, int j) const { return wide(size(i)) * wide(size(j)); }

  [[nodiscard]] std::size_t offset(int i, int j) const {
    const std::size_t left = wide(j * tile);  // columns before this tile
    const std::size_t left_elements = left * (2 * wide(order) + wide(tile) - left) / 2;
    return left_elements + wide((i - j) * tile) * wide(size(j));
  }

  [[nodiscard]] std::size_t elements() const {
    const int last = tiles() - 1;
    return order == 0 ? 0 : offset(last, last) + elements(last, last);
  }

 private:
  static std::size_t wide(int value) { return static_cast<std::size_t>(value); }
};

struct TiledMatrix : Tiling {
  ceria::Buffer<double> data;  ///< of `elements()` elements

  /// The tile in row `i` and column `j`, with `i >= j`.
  ceria::Buffer<double> operator()(int i, int j) const {
    return data.slice(offset(i, j), elements(i, j));
  }
};

}  // namespace cholesky
