#include "examples/mandelbrot/mandelbrot.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>

namespace mandelbrot {
namespace {

std::uint32_t escape_time(const Scene& scene, std::size_t column, std::size_t row) {
  const float cx = scene.left + scene.pixel * static_cast<float>(column);
  const float cy = scene.top - scene.pixel * static_cast<float>(row);
  float x = 0;
  float y = 0;
  std::uint32_t count = 0;
  for (; count < scene.iterations && x * x + y * y <= 4; ++count) {
    const float next_x = x * x - y * y + cx;
    y = 2 * x * y + cy;
    x = next_x;
  }
  return count;
}

}  // namespace

Scene frame(std::size_t width, std::size_t height, double x, double y, double span,
            std::size_t iterations) {
  const double pixel = span / static_cast<double>(width);
  return {static_cast<float>(x - pixel * static_cast<double>(width - 1) / 2),
          static_cast<float>(y + pixel * static_cast<double>(height - 1) / 2),
          static_cast<float>(pixel), static_cast<std::uint32_t>(width),
          static_cast<std::uint32_t>(iterations)};
}

ceria::Kernel register_kernel(ceria::TaskManager& manager) {
  return manager.register_task("mandelbrot.cl", "mandelbrot");
}

ceria::Kernel register_marking_kernel(ceria::TaskManager& manager) {
  // A file cannot tell where it runs. So it marks every count, and the workers run this instead.
  const auto unmarked = [](ceria::Block block, std::span<std::uint32_t> counts, Scene scene,
                           std::size_t first_row) {
    for (std::size_t row = block.begin[1]; row < block.end[1]; ++row) {
      for (std::size_t column = block.begin[0]; column < block.end[0]; ++column) {
        counts[row * scene.width + column] = escape_time(scene, column, first_row + row);
      }
    }
  };
  return manager.register_task("mandelbrot.cl", "mandelbrot", {.defines = {{"MARK", from_device}}})
      .add(unmarked);
}

ceria::Task draw(ceria::TaskManager& manager, const ceria::Kernel& kernel, const Scene& scene,
                 const ceria::Buffer<std::uint32_t>& band, std::size_t first_row,
                 ceria::Target target) {
  const ceria::Range range{scene.width, band.size() / scene.width};
  return manager.create_task(kernel).on(target).iterate(range, split(out(band)), scene, first_row);
}

void check(const Scene& scene, std::span<const std::uint32_t> counts) {
  constexpr std::size_t spacing = 509;
  for (std::size_t row = 0; row < counts.size() / scene.width; ++row) {
    const std::size_t start = row * 31 % std::min<std::size_t>(spacing, scene.width);
    for (std::size_t column = start; column < scene.width; column += spacing) {
      if ((counts[row * scene.width + column] & ~from_device) != escape_time(scene, column, row)) {
        throw std::runtime_error("wrong result at pixel " + std::to_string(column) + ", " +
                                 std::to_string(row));
      }
    }
  }
}

}  // namespace mandelbrot
