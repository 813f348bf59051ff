#pragma once

#include "tasks/runtimes.hpp"

namespace bench::tasks {

/// Returns once no other thread of the process is running; throws if that takes seconds.
void wait_until_quiet();

/// The best rate: the seconds for each count of `spin` while `threads` plain threads all spin.
double seconds_per_spin(int threads);

/// METG(50%): the granularity (wall time x threads / tasks), in seconds, at which the runtime
/// reaches half of the best rate. Each point of the search is a median of up to `runs` runs.
double find_metg(MakeRuntime* make, TaskGraph& graph, double spin_seconds, int runs);

}  // namespace bench::tasks
