#include <ceria/reduce.h>

#include <memory>

#include "solver/cuda_support.cuh"
#include "solver/parts.hpp"

namespace bench::solver {
namespace {

constexpr int block = 256;

struct Scalars {
  double rr, next_rr, pw, goal, total;
  int going;
};

struct Plate {
  int n;
  double *density, *left, *lower, *u, *r, *p, *w;
  Scalars* scalars;
};

struct Cell {
  __device__ explicit Cell(int n)
      : x(blockIdx.x * blockDim.x + threadIdx.x),
        y(blockIdx.y * blockDim.y + threadIdx.y),
        i(y * n + x),
        is_inside(x < n && y < n) {}
  int x, y, i;
  bool is_inside;
};

__global__ void start(Plate plate) {
  const Cell cell(plate.n);
  const double x = (cell.x + 0.5) * 10 / plate.n;
  const double y = (cell.y + 0.5) * 10 / plate.n;
  const bool pipe = (x >= 1 && x <= 6 && y >= 1 && y <= 2) ||
                    (x >= 5 && x <= 6 && y >= 1 && y <= 8) || (x >= 5 && y >= 7 && y <= 8);
  const bool source = x <= 1 && y >= 1 && y <= 2;
  if (cell.is_inside) {
    plate.density[cell.i] = pipe || source ? 0.1 : 100;
    plate.u[cell.i] = plate.density[cell.i] * (pipe ? 0.1 : source ? 25 : 1e-4);
  }
}

__global__ void conductances(Plate plate, double scale) {
  if (const Cell cell(plate.n); cell.is_inside) {
    const double* own = plate.density + cell.i;
    plate.left[cell.i] = cell.x > 0 ? scale * (*own + own[-1]) / (2 * *own * own[-1]) : 0;
    plate.lower[cell.i] =
        cell.y > 0 ? scale * (*own + own[-plate.n]) / (2 * *own * own[-plate.n]) : 0;
  }
}

__device__ double outflow(const Plate& plate, const Cell& cell, const double* __restrict__ v) {
  const int i = cell.i;
  const int n = plate.n;
  return (cell.x > 0 ? plate.left[i] * (v[i] - v[i - 1]) : 0) +
         (cell.x + 1 < n ? plate.left[i + 1] * (v[i] - v[i + 1]) : 0) +
         (cell.y > 0 ? plate.lower[i] * (v[i] - v[i - n]) : 0) +
         (cell.y + 1 < n ? plate.lower[i + n] * (v[i] - v[i + n]) : 0);
}

__global__ void begin_step(Plate plate) {
  double inflow = 0;
  if (const Cell cell(plate.n); cell.is_inside) {
    plate.r[cell.i] = plate.p[cell.i] = inflow = -outflow(plate, cell, plate.u);
  }
  CERIA_SUM(double, &plate.scalars->rr, inflow* inflow);
}

__global__ void set_goal(Scalars* scalars) {
  scalars->goal = scalars->rr * 1e-26;
  scalars->going = scalars->rr > scalars->goal;
}

__global__ void multiply(Plate plate) {
  double mine = 0;
  if (const Cell cell(plate.n); cell.is_inside) {
    const double own = plate.p[cell.i];
    const double product = own + outflow(plate, cell, plate.p);
    plate.w[cell.i] = product;
    mine = own * product;
  }
  CERIA_SUM(double, &plate.scalars->pw, mine);
}

__global__ void advance(int count, const double* __restrict__ p, const double* __restrict__ w,
                        double* __restrict__ u, double* __restrict__ r, Scalars* scalars) {
  double rest = 0;
  if (const int i = blockIdx.x * block + threadIdx.x; i < count) {
    const double alpha = scalars->rr / scalars->pw;
    rest = r[i] - alpha * w[i];
    u[i] += alpha * p[i];
    r[i] = rest;
  }
  CERIA_SUM(double, &scalars->next_rr, rest* rest);
}

__global__ void turn(Plate plate) {
  if (const int i = blockIdx.x * block + threadIdx.x; i < plate.n * plate.n) {
    plate.p[i] = plate.r[i] + plate.scalars->next_rr / plate.scalars->rr * plate.p[i];
  }
}

__global__ void judge(Scalars* scalars) {
  scalars->going = scalars->next_rr > scalars->goal;
  scalars->rr = scalars->next_rr;
  scalars->next_rr = scalars->pw = 0;
}

__global__ void weigh(Plate plate, double area) {
  const int i = blockIdx.x * block + threadIdx.x;
  CERIA_SUM(double, &plate.scalars->total,
            i < plate.n * plate.n ? plate.u[i] * plate.density[i] * area : 0);
}

double conduct(const Plate& plate, Stream& stream, bool after_event) {
  const int count = plate.n * plate.n;
  const double area = 100.0 / count;
  const int blocks = (count + block - 1) / block;
  const dim3 tile(32, 8);
  const dim3 tiles((plate.n + 31) / 32, (plate.n + 7) / 8);
  cudaStream_t on = stream.handle;
  start<<<tiles, tile, 0, on>>>(plate);
  conductances<<<tiles, tile, 0, on>>>(plate, 0.004 / area);
  for (int step = 0; step < 10; ++step) {
    check(cudaMemsetAsync(plate.scalars, 0, sizeof(Scalars), on));
    begin_step<<<tiles, tile, 0, on>>>(plate);
    set_goal<<<1, 1, 0, on>>>(plate.scalars);
    while (stream.look(&plate.scalars->going, after_event) != 0) {
      multiply<<<tiles, tile, 0, on>>>(plate);
      advance<<<blocks, block, 0, on>>>(count, plate.p, plate.w, plate.u, plate.r, plate.scalars);
      turn<<<blocks, block, 0, on>>>(plate);
      judge<<<1, 1, 0, on>>>(plate.scalars);
    }
  }
  weigh<<<blocks, block, 0, on>>>(plate, area);
  return stream.look(&plate.scalars->total, after_event);
}

}  // namespace

Contender cuda_heat(int device, int cells, bool after_event, double& total) {
  check(cudaSetDevice(device));
  const std::size_t stride = (static_cast<std::size_t>(cells) * cells + block - 1) / block * block;
  const auto fields = std::make_shared<DeviceArray<double>>(7 * stride);
  const auto scalars = std::make_shared<DeviceArray<Scalars>>(1);
  const auto stream = std::make_shared<Stream>();
  return {.run = [=, &total] {
    const auto field = [&](std::size_t index) { return fields->data + index * stride; };
    total = conduct({cells, field(0), field(1), field(2), field(3), field(4), field(5), field(6),
                     scalars->data},
                    *stream, after_event);
  }};
}

}  // namespace bench::solver
