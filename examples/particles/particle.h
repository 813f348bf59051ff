// A particle and its forces, for particles.cl and the host alike. Lengths are in units of the
// forces' reach, and the box is periodic.
#pragma once

struct Particle {
  double place[3];
  double velocity[3];
  unsigned id;
};

// From the nearest image of `other` to `one`, along an axis.
static inline double separation(double one, double other, double side) {
  const double gap = one - other;
  return gap > side / 2 ? gap - side : gap < -side / 2 ? gap + side : gap;
}

// A soft repulsion: the force is the separation times this.
static inline double stiffness(double distance_squared) {
  return distance_squared < 1 ? 25 * (1 - distance_squared) * (1 - distance_squared) : 0;
}

// The box has a hole in its middle, which swallows whatever enters it.
static inline bool is_swallowed(struct Particle particle, double side) {
  double squared = 0;
  for (int axis = 0; axis < 3; ++axis) {
    squared += (particle.place[axis] - side / 2) * (particle.place[axis] - side / 2);
  }
  return squared < side * side / 16;
}
