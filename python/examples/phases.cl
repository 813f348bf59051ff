#pragma OPENCL EXTENSION cl_khr_fp64 : enable

// A mixture of the two phases, 1 and -1: small noise, from a hash of each cell's index.
kernel void mix_phases(global double* u) {
  uint hash = (uint)get_global_id(0) * 2654435761u;
  hash = (hash ^ hash >> 15) * 2246822519u;
  u[get_global_id(0)] = ((hash ^ hash >> 13) / 4294967296.0 - 0.5) / 5;
}

// The exact solution of du/dt = u - u^3 after `time`.
kernel void react(global double* u, double time) {
  const double now = u[get_global_id(0)];
  u[get_global_id(0)] = now / sqrt(now * now + (1 - now * now) * exp(-2 * time));
}
