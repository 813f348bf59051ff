#pragma once

#include "TaskManager/order/order.hpp"

#include <string>

namespace ceria::detail {

/// One line for each unfinished task or view, saying what it waits for.
std::string describe_pending(Order& order);

}  // namespace ceria::detail
