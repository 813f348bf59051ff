#pragma once

#include <span>

#include "examples/particles/particle.h"

/// Throws unless `after` is `before` one step of `dt` later, with forces between all pairs. It
/// looks at every particle of a small box, and at a spread of those in a large one, and returns how
/// many.
std::size_t check_step(std::span<const Particle> before, std::span<const Particle> after, double dt,
                       double side);
