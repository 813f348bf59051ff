#pragma once

#include <ceria/ceria.hpp>

#include <cstddef>
#include <cstdint>
#include <span>

namespace mandelbrot {

/// The bit that marks the counts that a device has computed.
inline constexpr std::uint32_t from_device = 1U << 31U;

/// Which part of the plane a picture shows. The kernel takes it by value.
struct Scene {
  float left;
  float top;
  float pixel;  ///< the distance between neighbours
  std::uint32_t width;
  std::uint32_t iterations;
};

/// The scene of a picture that is `span` wide in the plane, around `x` + `y`i.
Scene frame(std::size_t width, std::size_t height, double x, double y, double span,
            std::size_t iterations);

ceria::Kernel register_kernel(ceria::TaskManager& manager);

/// The same, but devices set `from_device` in their counts.
ceria::Kernel register_marking_kernel(ceria::TaskManager& manager);

/// Submits the band of whole rows from `first_row`: for each pixel, the iterations until it
/// escapes. Rows differ widely in cost, and idle processors take over what is left.
ceria::Task draw(ceria::TaskManager& manager, const ceria::Kernel& kernel, const Scene& scene,
                 const ceria::Buffer<std::uint32_t>& band, std::size_t first_row,
                 ceria::Target target = ceria::Target::any);

/// Computes a few pixels of every row again, and throws if one differs.
void check(const Scene& scene, std::span<const std::uint32_t> counts);

}  // namespace mandelbrot
