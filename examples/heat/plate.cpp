#include "examples/heat/plate.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <stdexcept>
#include <string>
#include <vector>

namespace heat {
namespace {

/// A sine with `crests` half periods over `cells` cells, and 0 at both ends.
struct Sine {
  Sine(std::size_t cells, std::size_t crests)
      : angle(std::numbers::pi * static_cast<double>(crests) / static_cast<double>(cells - 1)),
        values(cells) {
    for (std::size_t i = 1; i + 1 < cells; ++i) {
      values[i] = std::sin(angle * static_cast<double>(i));
    }
  }

  double angle;  ///< from one cell to the next
  std::vector<double> values;
};

/// The plate's three waves after some steps. The finest makes a wrong halo show on any plate.
class Solution {
 public:
  Solution(const Plate& plate, std::size_t steps)
      : waves_{
            {{0.5, {plate.width, 1}, {plate.height, 1}},
             {0.3, {plate.width, 5}, {plate.height, 3}},
             {0.2, {plate.width, 7 + plate.width / 32}, {plate.height, 7 + plate.height / 32}}}} {
    for (Wave& wave : waves_) {
      const double factor =
          double{0.2F} * (1 + 2 * std::cos(wave.across.angle) + 2 * std::cos(wave.down.angle));
      wave.height *= std::pow(factor, static_cast<double>(steps));
    }
  }

  [[nodiscard]] double at(std::size_t x, std::size_t y) const {
    double sum = 0;
    for (const Wave& wave : waves_) {
      sum += wave.height * wave.across.values[x] * wave.down.values[y];
    }
    return sum;
  }

 private:
  struct Wave {
    double height;
    Sine across;
    Sine down;
  };
  std::array<Wave, 3> waves_;
};

}  // namespace

void Plate::solve(std::span<float> rows, std::size_t steps, std::size_t first_row) const {
  const Solution solution(*this, steps);
  for (std::size_t y = 0; y < rows.size() / width; ++y) {
    for (std::size_t x = 0; x < width; ++x) {
      rows[y * width + x] = static_cast<float>(solution.at(x, first_row + y));
    }
  }
}

double Plate::check(std::span<const float> rows, std::size_t steps, std::size_t first_row) const {
  const Solution solution(*this, steps);
  // A step's roundings add at most two epsilons, and a mean never enlarges earlier errors.
  const double allowed = 2 * std::numeric_limits<float>::epsilon() * static_cast<double>(steps + 1);
  double greatest = 0;
  for (std::size_t y = 0; y < rows.size() / width; ++y) {
    for (std::size_t x = 0; x < width; ++x) {
      const double error = std::abs(rows[y * width + x] - solution.at(x, first_row + y));
      if (!(error <= allowed)) {
        throw std::runtime_error("wrong result: cell " + std::to_string(x) + ", " +
                                 std::to_string(first_row + y) + " is off by " +
                                 std::to_string(error));
      }
      greatest = std::max(greatest, error);
    }
  }
  return greatest;
}

}  // namespace heat
