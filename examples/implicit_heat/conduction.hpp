#pragma once

#include <ceria/ceria.hpp>

#include <cstdint>

namespace implicit_heat {

inline constexpr double side = 10;
inline constexpr double time_step = 0.004;
inline constexpr std::size_t steps = 10;

/// The problem on `cells` x `cells` cells, recorded once.
struct Conduction {
  Conduction(ceria::TaskManager& manager, std::size_t cells, ceria::Target target);

  ceria::Graph whole;                       ///< from the first state to `total`
  ceria::Buffer<double> total;              ///< of u x density x area
  ceria::Buffer<std::uint64_t> iterations;  ///< in all steps
  ceria::Buffer<int> going;                 ///< not 0 if the last step ran out of iterations
};

}  // namespace implicit_heat
