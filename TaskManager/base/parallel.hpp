#pragma once

#include <cstddef>
#include <functional>

namespace ceria::detail {

/// Calls `step(0)` to `step(count - 1)` on a few threads, and rethrows the first exception.
void in_parallel(std::size_t count, const std::function<void(std::size_t)>& step);

}  // namespace ceria::detail
