// One step of the particles. The box has `side` cells along each axis, each as wide as a force
// reaches.

#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#include <ceria/reduce.h>

#include "particle.h"

static uint cell_at(int x, int y, int z, int side) {
  return (((z + side) % side) * side + (y + side) % side) * side + (x + side) % side;
}

// Places past the count get a key that sorts last.
kernel void find_cells(int side, uint count, global const struct Particle* particles,
                       global uint* cells) {
  const size_t i = get_global_id(0);
  global const double* const place = particles[i].place;
  cells[i] = i < count ? cell_at(place[0], place[1], place[2], side) : UINT_MAX;
}

// For each cell, and one more: where its particles begin among the sorted ones.
kernel void find_starts(uint count, global const uint* cells, global uint* starts) {
  uint low = 0;
  for (uint high = count; low < high;) {
    const uint middle = low + (high - low) / 2;
    if (cells[middle] < get_global_id(0)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  starts[get_global_id(0)] = low;
}

// Also finds the greatest speed that a particle may soon have.
kernel void find_forces(int side, global const struct Particle* particles,
                        global const uint* starts, global double* forces, global double* haste) {
  const size_t i = get_global_id(0);
  const struct Particle own = particles[i];
  double3 force = 0;
  for (int near = 0; near < 27; ++near) {
    const uint cell =
        cell_at((int)own.place[0] + near % 3 - 1, (int)own.place[1] + near / 3 % 3 - 1,
                (int)own.place[2] + near / 9 - 1, side);
    for (uint other = starts[cell]; other < starts[cell + 1]; ++other) {
      global const double* const place = particles[other].place;
      const double3 gap = {separation(own.place[0], place[0], side),
                           separation(own.place[1], place[1], side),
                           separation(own.place[2], place[2], side)};
      force += gap * stiffness(dot(gap, gap));
    }
  }
  vstore3(force, i, forces);
  const double3 velocity = {own.velocity[0], own.velocity[1], own.velocity[2]};
  CERIA_MAXIMUM(double, haste, sqrt(dot(velocity, velocity)) + sqrt(sqrt(dot(force, force))));
}

// No particle moves by more than a twentieth of a cell.
kernel void choose_step(double haste, global double* dt, global double* time) {
  *dt = 0.05 / fmax(haste, 1);
  *time += *dt;
}

kernel void move(int side, double dt, global const double* forces,
                 global const struct Particle* particles, global struct Particle* moved,
                 global uint* stays) {
  const size_t i = get_global_id(0);
  struct Particle own = particles[i];
  for (int axis = 0; axis < 3; ++axis) {
    own.velocity[axis] += dt * forces[3 * i + axis];
    const double place = own.place[axis] + dt * own.velocity[axis];
    own.place[axis] = place < 0 ? place + side : place >= side ? place - side : place;
  }
  moved[i] = own;
  stays[i] = !is_swallowed(own, side);
}
