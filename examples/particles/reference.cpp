#include "examples/particles/reference.hpp"

#include <array>
#include <cmath>
#include <stdexcept>
#include <string>
#include <unordered_map>

namespace {

constexpr std::size_t most_pairs = 300'000'000;
constexpr double allowed_error = 1e-9;

Particle stepped(const Particle& own, std::span<const Particle> all, double dt, double side) {
  Particle next = own;
  for (const Particle& other : all) {
    std::array<double, 3> gap{};
    for (int axis = 0; axis < 3; ++axis) {
      gap.at(axis) = separation(own.place[axis], other.place[axis], side);
    }
    const double kick = dt * stiffness(gap[0] * gap[0] + gap[1] * gap[1] + gap[2] * gap[2]);
    for (int axis = 0; axis < 3; ++axis) {
      next.velocity[axis] += kick * gap.at(axis);
    }
  }
  for (int axis = 0; axis < 3; ++axis) {
    next.place[axis] = std::fmod(own.place[axis] + dt * next.velocity[axis] + side, side);
  }
  return next;
}

bool agree(const Particle& one, const Particle& other, double side) {
  bool all = true;
  for (int axis = 0; axis < 3; ++axis) {
    all &= std::abs(separation(one.place[axis], other.place[axis], side)) < allowed_error &&
           std::abs(one.velocity[axis] - other.velocity[axis]) < allowed_error;
  }
  return all;
}

}  // namespace

std::size_t check_step(std::span<const Particle> before, std::span<const Particle> after, double dt,
                       double side) {
  std::unordered_map<unsigned, const Particle*> left;
  for (const Particle& particle : after) {
    if (!left.emplace(particle.id, &particle).second) {
      throw std::runtime_error("wrong result: particle " + std::to_string(particle.id) +
                               " is there twice");
    }
  }
  std::size_t checked = 0;
  const std::size_t stride = before.size() * before.size() / most_pairs + 1;
  for (std::size_t index = 0; index < before.size(); index += stride, ++checked) {
    const Particle expected = stepped(before[index], before, dt, side);
    const auto found = left.find(expected.id);
    if (found == left.end()
            ? !is_swallowed(expected, side)
            : is_swallowed(expected, side) || !agree(expected, *found->second, side)) {
      throw std::runtime_error("wrong result: particle " + std::to_string(expected.id) +
                               " is not where the forces of all pairs put it");
    }
  }
  return checked;
}
