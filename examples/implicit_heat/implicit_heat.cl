// Heat conduction by implicit steps, each solved by conjugate gradients. A field has one element
// for each cell, row by row, and the kernels that take `n` run over n x n cells.

#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#include <ceria/reduce.h>

// The step's equations are solved once the residual's square has shrunk by this much.
#define TOLERANCE 1e-26

static bool is_in(double x, double y, double left, double right, double bottom, double top) {
  return x >= left && x <= right && y >= bottom && y <= top;
}

kernel void start(int n, global double* density, global double* u) {
  const double x = (get_global_id(0) + 0.5) * 10 / n;
  const double y = (get_global_id(1) + 0.5) * 10 / n;
  const bool in_pipe =
      is_in(x, y, 1, 6, 1, 2) || is_in(x, y, 5, 6, 1, 8) || is_in(x, y, 5, 10, 7, 8);
  const bool source = is_in(x, y, 0, 1, 1, 2);
  const size_t i = get_global_id(1) * n + get_global_id(0);
  const double dense = in_pipe || source ? 0.1 : 100;
  density[i] = dense;
  u[i] = dense * (in_pipe ? 0.1 : source ? 25 : 1e-4);
}

// What the left and the lower face of each cell pass in a step. A wall passes nothing.
kernel void conductances(int n, double scale, global const double* density, global double* left,
                         global double* lower) {
  const int x = get_global_id(0);
  const int y = get_global_id(1);
  const size_t i = (size_t)y * n + x;
  const double a = density[i];
  left[i] = x > 0 ? scale * (a + density[i - 1]) / (2 * a * density[i - 1]) : 0;
  lower[i] = y > 0 ? scale * (a + density[i - n]) / (2 * a * density[i - n]) : 0;
}

// The heat that leaves this work-item's cell through its four faces.
static double outflow(int n, global const double* left, global const double* lower,
                      global const double* v) {
  const int x = get_global_id(0);
  const int y = get_global_id(1);
  const size_t i = (size_t)y * n + x;
  return (x > 0 ? left[i] * (v[i] - v[i - 1]) : 0) +
         (x + 1 < n ? left[i + 1] * (v[i] - v[i + 1]) : 0) +
         (y > 0 ? lower[i] * (v[i] - v[i - n]) : 0) +
         (y + 1 < n ? lower[i + n] * (v[i] - v[i + n]) : 0);
}

// The old field is the first guess, so the residual `r` is what flows in.
kernel void begin_step(int n, global const double* left, global const double* lower,
                       global const double* u, global double* restrict r, global double* restrict p,
                       global double* rr) {
  const size_t i = get_global_id(1) * n + get_global_id(0);
  const double inflow = -outflow(n, left, lower, u);
  r[i] = p[i] = inflow;
  CERIA_SUM(double, rr, inflow* inflow);
}

kernel void set_goal(global const double* rr, global double* goal, global int* going) {
  *goal = *rr * TOLERANCE;
  *going = *rr > *goal;
}

// The rest is an iteration.
kernel void multiply(int n, global const double* left, global const double* lower,
                     global const double* p, global double* restrict w, global double* pw) {
  const size_t i = get_global_id(1) * n + get_global_id(0);
  const double product = p[i] + outflow(n, left, lower, p);
  w[i] = product;
  CERIA_SUM(double, pw, p[i] * product);
}

kernel void advance(double rr, double pw, global const double* restrict p,
                    global const double* restrict w, global double* restrict u,
                    global double* restrict r, global double* next_rr) {
  const size_t i = get_global_id(0);
  const double alpha = rr / pw;
  const double rest = r[i] - alpha * w[i];
  u[i] += alpha * p[i];
  r[i] = rest;
  CERIA_SUM(double, next_rr, rest* rest);
}

kernel void turn(double rr, double next_rr, global const double* r, global double* p) {
  const size_t i = get_global_id(0);
  p[i] = r[i] + next_rr / rr * p[i];
}

kernel void judge(double goal, global double* rr, global double* next_rr, global double* pw,
                  global int* going, global ulong* iterations) {
  const double reached = *next_rr;
  ++*iterations;
  *going = reached > goal;
  *rr = reached;
  *next_rr = *pw = 0;
}

kernel void weigh(double area, global const double* density, global const double* u,
                  global double* total) {
  CERIA_SUM(double, total, u[get_global_id(0)] * density[get_global_id(0)] * area);
}
