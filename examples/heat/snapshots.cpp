#include "examples/heat/snapshots.hpp"

#include "examples/common/png.hpp"

#include <algorithm>
#include <memory>
#include <string>
#include <system_error>
#include <utility>

namespace heat {
namespace {

/// Red to yellow above 0, and blue to cyan below.
void shade(ceria::Block block, std::span<const float> temperatures, std::span<std::uint8_t> rgb) {
  const auto level = [](float value) {
    return static_cast<std::uint8_t>(255 * std::min(1.F, std::max(0.F, value)));
  };
  for (std::size_t i = block.begin[0]; i < block.end[0]; ++i) {
    const float warmth = 2.5F * temperatures[i];
    rgb[3 * i] = level(warmth);
    rgb[3 * i + 1] = level(std::max(warmth, -warmth) - 0.8F);
    rgb[3 * i + 2] = level(-warmth);
  }
}

}  // namespace

Snapshots::Snapshots(ceria::TaskManager& manager, const Plate& plate, std::filesystem::path folder)
    : manager_(manager), plate_(plate), folder_(std::move(folder)) {
  std::error_code error;
  std::filesystem::create_directories(folder_, error);
  if (error) {
    throw std::system_error(error, "cannot make the folder " + folder_.string());
  }
  for (ceria::Buffer<std::uint8_t>& pixels : pixels_) {
    pixels = manager.allocate<std::uint8_t>(3 * plate.width * plate.height, ceria::Usage::scratch);
  }
}

void Snapshots::take(const ceria::Buffer<const float>& temperatures, std::size_t step) {
  std::string number = std::to_string(step);
  number.insert(0, 6 - std::min<std::size_t>(6, number.size()), '0');
  const auto file = std::make_shared<examples::OutputFile>(folder_ / ("heat-" + number + ".png"));
  const auto write = [file, plate = plate_](std::span<const std::uint8_t> rgb) {
    examples::write_png(*file, {.width = plate.width,
                                .height = plate.height,
                                .channels = 3,
                                .bytes = {rgb.begin(), rgb.end()}});
  };

  std::swap(pixels_[0], pixels_[1]);
  manager_.create_task(shade).name("shade").iterate(temperatures.size(), in(temperatures),
                                                    discard(pixels_[0]));
  manager_.create_task(write).on(ceria::Target::io).name("write PNG").spawn(in(pixels_[0]));
}

}  // namespace heat
