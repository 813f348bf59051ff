#pragma once

#include "harness/bench.hpp"

namespace bench::simulation {

/// The rows that start mpirun: heat on several ranks, and what a message costs.
void measure_ranks(Session& session);

}  // namespace bench::simulation
