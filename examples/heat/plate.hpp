#pragma once

#include <cstddef>
#include <span>

namespace heat {

/// The problem: a plate whose edges are held at 0, and whose temperatures start as a sum of three
/// standing waves, between -1 and 1. A time step only shrinks each wave by a factor of its own, so
/// the right answer is known after any number of steps.
struct Plate {
  std::size_t width;
  std::size_t height;

  /// Gives whole rows, from `first_row` on, their exact temperatures after `steps` steps.
  void solve(std::span<float> rows, std::size_t steps = 0, std::size_t first_row = 0) const;

  /// The greatest error in these rows. Throws if it is more than rounding can explain.
  // NOLINTNEXTLINE(modernize-use-nodiscard): the figure is optional
  double check(std::span<const float> rows, std::size_t steps, std::size_t first_row = 0) const;
};

}  // namespace heat
