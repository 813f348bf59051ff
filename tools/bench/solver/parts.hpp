#pragma once

#include <cstddef>
#include <functional>

#include "harness/bench.hpp"

namespace bench::solver {

void measure_small_steps(Session& session);
void measure_sums(Session& session);

/// The threads of a small kernel.
inline constexpr int small_size = 256;

// The baselines: the kernels of small_steps.cl and implicit_heat.cl, written in CUDA. Each throws
// on a wrong result.

/// Four kernels for each of `rounds`, under a graph's `while` node. The last sets its condition.
Contender cuda_while(int device, int rounds);
/// A graph of `length` kernels, launched `times` over; with programmatic dependencies if `early`.
Contender cuda_chain(int device, int length, int times, bool early);
/// A kernel and a copy of one number, `times` over.
Contender cuda_looks(int device, int times, bool after_event);
/// By one atomic addition for each block, which is not repeatable.
Contender cuda_dot(int device, std::size_t length, int times, double expected);
/// With a look at the stopping test in each iteration. Its run leaves the sum in `total`.
Contender cuda_heat(int device, int cells, bool after_event, double& total);

}  // namespace bench::solver
