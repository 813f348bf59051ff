#pragma once

#include <ceria/range.hpp>

#include <span>

namespace heat {

/// Both kernels run in groups of this many indices of one row. Their files take it as `LANES`.
inline constexpr int lanes = 256;

/// One time step for a piece of `rows` rows: each cell becomes the mean of itself and its four
/// neighbours, and a cell that lacks a neighbour keeps its value. `from` has `front` more rows
/// before the piece and `back` after it. The range may be wider than the plate.
void step_on_cpu(ceria::Block block, std::span<const float> from, std::span<float> to, int width,
                 int rows, int front, int back);

/// Raises `greatest` to the greatest difference between the two. The range has `lanes` indices
/// for each of the `rows`, which share out its cells.
void change_on_cpu(ceria::Block block, std::span<const float> now, std::span<const float> before,
                   int width, int rows, std::span<float> greatest);

}  // namespace heat
