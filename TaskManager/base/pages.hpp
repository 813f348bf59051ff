#pragma once

#include <cstddef>
#include <string>

namespace ceria::detail {

/// Whether this process would go on seeing, at these addresses, the pages that a driver pins there.
/// Not so for a file's pages, nor before Linux 5.12, where a write after `fork` could move a pinned
/// page. `root` is put before /proc.
bool pages_stay_put(const void* data, std::size_t bytes, const std::string& root = "");

}  // namespace ceria::detail
