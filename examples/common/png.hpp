#pragma once

#include "examples/common/output_file.hpp"

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <vector>

namespace examples {

/// A picture's samples, row by row from the top and channel by channel within a pixel.
struct Image {
  std::size_t width = 0;
  std::size_t height = 0;
  std::size_t channels = 1;           ///< grey, grey and alpha, RGB, or RGB and alpha
  std::size_t sample_bytes = 1;       ///< 1, or 2 with the high byte first
  std::vector<std::uint8_t> bytes{};  ///< `height * row_bytes()` of them

  [[nodiscard]] std::size_t row_bytes() const { return width * channels * sample_bytes; }
  [[nodiscard]] std::size_t colour_channels() const { return channels < 3 ? 1 : 3; }
  [[nodiscard]] unsigned white() const { return sample_bytes == 1 ? 0xff : 0xffff; }

  [[nodiscard]] unsigned sample(std::size_t index) const {
    return sample_bytes == 1 ? bytes[index] : (bytes[2 * index] << 8U) | bytes[2 * index + 1];
  }
  void set_sample(std::size_t index, unsigned value) {
    bytes[index * sample_bytes] = static_cast<std::uint8_t>(value >> 8U);
    bytes[(index + 1) * sample_bytes - 1] = static_cast<std::uint8_t>(value);
  }
};

/// Reads any PNG. A palette becomes RGB, transparency an alpha channel, and depths under 8 bits 8.
/// Refuses a picture that leaves no memory for `work_bytes` more for each pixel.
Image read_png(const std::filesystem::path& path, double work_bytes = 0);

/// Writes the picture and commits the file.
void write_png(OutputFile& file, const Image& image);

}  // namespace examples
