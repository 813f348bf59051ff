#pragma once

#include "examples/columns/workloads.hpp"

namespace columns {

/// The workloads written out by hand for the plain columns: one pass on all workers, with the
/// widest vectors that the processor has. They check the engine, and are its benchmark's baseline.
Lines scan_q6(ceria::TaskManager& manager, SampleData& data);
Lines scan_q1(ceria::TaskManager& manager, SampleData& data);
Lines scan_q14(ceria::TaskManager& manager, SampleData& data);
Lines scan_box(ceria::TaskManager& manager, SampleData& data);

/// The instruction set that they use here, such as "AVX2".
const char* scan_instructions();

}  // namespace columns
