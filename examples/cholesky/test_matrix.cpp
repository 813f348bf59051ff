#include "test_matrix.hpp"

#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

namespace cholesky {
namespace {

/// The same value for (i, j) and (j, i).
double scatter(std::uint64_t i, std::uint64_t j) {
  std::uint64_t bits = ((i + 1) * (j + 1) + ((i + j) << 32U)) * 0x9e3779b97f4a7c15U;
  bits = (bits ^ (bits >> 32U)) * 0x9e3779b97f4a7c15U;
  return static_cast<double>(static_cast<std::int64_t>(bits)) * 0x1p-64;
}

double entry(double diagonal, int row, int column) {
  return row == column ? diagonal : scatter(row, column);
}

/// Calls `body(i)` for each i below `count` on the workers, and waits.
template <class Body>
void in_parallel(ceria::TaskManager& manager, int count, const Body& body) {
  const auto loop = [&](ceria::Block block) {
    for (std::size_t i = block.begin[0]; i < block.end[0]; ++i) {
      body(static_cast<int>(i));
    }
  };
  manager.iterate(loop, count).wait();
}

/// Calls `visit(row, column, value)` for the elements of a tile that are in the lower triangle.
template <class Visit>
void visit_tile(const Tiling& tiling, const double* data, int i, int j, const Visit& visit) {
  const int rows = tiling.size(i);
  const double* column = data + tiling.offset(i, j);
  for (int c = 0; c < tiling.size(j); ++c, column += rows) {
    for (int r = i == j ? c : 0; r < rows; ++r) {
      visit(i * tiling.tile + r, j * tiling.tile + c, column[r]);
    }
  }
}

}  // namespace

void TestMatrix::write(ceria::TaskManager& manager, const TiledMatrix& a) const {
  const auto write_tile = [*this](std::span<double> tile, int top, int left, int rows) {
    for (int column = left; !tile.empty(); ++column, tile = tile.subspan(rows)) {
      for (int r = 0; r < rows; ++r) {
        tile[r] = entry(diagonal, top + r, column);
      }
    }
  };
  for (int j = 0; j < a.tiles(); ++j) {
    for (int i = j; i < a.tiles(); ++i) {
      manager.spawn(write_tile, ceria::discard(a(i, j)), i * a.tile, j * a.tile, a.size(i));
    }
  }
}

double TestMatrix::residual(ceria::TaskManager& manager, const TiledMatrix& l) const {
  const ceria::View<const double> view = l.data.read();
  std::vector<double> x(l.order);
  for (int i = 0; i < l.order; ++i) {
    x[i] = scatter(i, l.order);
  }

  std::vector<double> ltx(l.order);
  in_parallel(manager, l.tiles(), [&](int j) {
    for (int i = j; i < l.tiles(); ++i) {
      visit_tile(l, view.data(), i, j, [&](int r, int c, double v) { ltx[c] += v * x[r]; });
    }
  });
  std::vector<double> lltx(l.order);
  in_parallel(manager, l.tiles(), [&](int i) {
    for (int j = 0; j <= i; ++j) {
      visit_tile(l, view.data(), i, j, [&](int r, int c, double v) { lltx[r] += v * ltx[c]; });
    }
  });
  std::vector<double> ax(l.order);
  in_parallel(manager, l.order, [&](int row) {
    double sum = 0;
    for (int column = 0; column < l.order; ++column) {
      sum += entry(diagonal, row, column) * x[column];
    }
    ax[row] = sum;
  });

  double error = 0;
  double norm = 0;
  for (int i = 0; i < l.order; ++i) {
    error = std::hypot(error, ax[i] - lltx[i]);
    norm = std::hypot(norm, ax[i]);
  }
  return error / norm;
}

}  // namespace cholesky
