#pragma once

#include "examples/heat/plate.hpp"

#include <ceria/ceria.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>

namespace heat {

/// Writes pictures of the plate while later steps run. Steps wait only for a quick task that
/// shades the temperatures into a buffer; an I/O task packs and writes that. Two such buffers take
/// turns, so a slow disk holds the steps back instead of filling the memory.
class Snapshots {
 public:
  /// Makes the folder if it is missing.
  Snapshots(ceria::TaskManager& manager, const Plate& plate, std::filesystem::path folder);

  /// Submits the tasks that write "heat-STEP.png". `TaskManager::wait` reports their failure.
  void take(const ceria::Buffer<const float>& temperatures, std::size_t step);

 private:
  ceria::TaskManager& manager_;
  Plate plate_;
  std::filesystem::path folder_;
  std::array<ceria::Buffer<std::uint8_t>, 2> pixels_;
};

}  // namespace heat
