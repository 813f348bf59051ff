#pragma once

#include <cstddef>
#include <filesystem>
#include <string>

namespace examples {

/// How much more memory this process can fill, and what sets that bound.
struct AvailableMemory {
  double bytes;
  const char* bound;  ///< as in "under ulimit -v"
};

/// The least of what the machine, the process's control groups and its own limits leave, without
/// swap. `root` is the folder that holds proc/ and sys/.
AvailableMemory available_memory(const std::filesystem::path& root = "/");

/// Throws, with both sizes, unless `count` more things of `bytes_each` fit in memory. Call it
/// before allocating: Linux grants more than it has, and kills the program that fills it. `what`
/// starts the message, as in "sorting 5 keys".
void require_memory(const std::string& what, std::size_t count, double bytes_each);

}  // namespace examples
