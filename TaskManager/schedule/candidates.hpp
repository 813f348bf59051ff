#pragma once

#include "TaskManager/task/node.hpp"

#include <ceria/task_options.hpp>

#include <span>
#include <string>

namespace ceria::detail {

/// Works out which processors may run a checked node, and opens those devices. Throws, saying
/// what each lacks, if there is none.
void choose_candidates(Node& node, const TaskOptions* options);

/// Throws `not_found`, listing the devices in use.
Accelerator& find_accelerator(Core& core, const std::string& id);

/// The shortest pattern, of up to 8 bytes, that repeats to a fill's value. Empty if there is none.
std::span<const std::byte> fill_pattern(const Node& fill);

}  // namespace ceria::detail
