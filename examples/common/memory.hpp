#pragma once

#include <cstddef>
#include <string>

namespace examples {

/// Throws, with both sizes, unless `count` more things of `bytes_each` fit in memory. Call it
/// before allocating: Linux grants more than it has, and kills the program that fills it. `what`
/// starts the message, as in "sorting 5 keys".
void require_memory(const std::string& what, std::size_t count, double bytes_each);

}  // namespace examples
