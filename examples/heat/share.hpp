#pragma once

#include "examples/heat/plate.hpp"

#include <ceria/ceria.hpp>

#include <cstddef>
#include <functional>

namespace heat {

/// The rows of the plate that this process works on. By default that is all of them.
struct Share {
  bool leads = true;          ///< it prints the result and writes the pictures
  std::size_t first_row = 0;  ///< this and the next count the copies of neighbours' rows
  std::size_t rows = 0;

  /// Submits the tasks that refresh the copies of neighbours' rows.
  std::function<void(const ceria::Buffer<float>&)> exchange = [](const auto& /*rows*/) {};
  /// The greatest of all processes' values.
  std::function<double(double)> greatest = [](double value) { return value; };
  /// Submits the tasks that give the leader the whole plate.
  std::function<ceria::Buffer<const float>(const ceria::Buffer<const float>&)> gather =
      [](const auto& all) { return all; };
};

using Simulation = std::function<void(ceria::TaskManager&, const Share&)>;

/// Whether a launcher such as mpirun started this process.
bool is_a_rank();

/// Calls `simulation` with this rank's share of the node and of the plate.
void run_as_rank(const ceria::Config& config, const Plate& plate, const Simulation& simulation);

}  // namespace heat
