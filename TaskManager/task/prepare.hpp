#pragma once

#include "TaskManager/task/node.hpp"

#include <ceria/detail/submit.hpp>

namespace ceria::detail {

/// Checks a submission and fills a blank node in. The node gets copies of all values, the present
/// ones of `Param`s among them. A submission with neither kernel nor closure is a fill.
void prepare(Node& node, const Submission& submission);

}  // namespace ceria::detail
