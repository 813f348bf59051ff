// Uneven work shared by all processors, and a picture of who did which part.

#include "examples/common/command_line.hpp"
#include "examples/common/memory.hpp"
#include "examples/common/png.hpp"
#include "examples/common/report.hpp"
#include "examples/mandelbrot/mandelbrot.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <vector>

namespace {

struct Options {
  std::string output = "mandelbrot.png";
  std::size_t width = 1920;
  std::size_t height = 1080;
  std::size_t iterations = 500;
  double x = -0.6;
  double y = 0;
  double span = 4.2;
  bool tint = false;
  ceria::Target target = ceria::Target::any;
};

using Colour = std::array<float, 3>;
constexpr Colour gold{255, 215, 140};
constexpr Colour cpu_blue{70, 140, 255};
constexpr Colour device_green{90, 255, 70};

void paint(ceria::Block block, std::span<const std::uint32_t> counts, std::span<std::uint8_t> rgb,
           std::uint32_t iterations, bool tint) {
  const float darkest = tint ? 0.25F : 0.F;
  const float scale = (1 - darkest) / std::log1p(static_cast<float>(iterations));
  for (std::size_t i = block.begin[0]; i < block.end[0]; ++i) {
    const std::uint32_t count = counts[i] & ~mandelbrot::from_device;
    const Colour& colour = !tint ? gold : count == counts[i] ? cpu_blue : device_green;
    const float light = darkest + scale * std::log1p(static_cast<float>(count % iterations));
    for (std::size_t channel = 0; channel < 3; ++channel) {
      rgb[3 * i + channel] = static_cast<std::uint8_t>(light * colour[channel]);
    }
  }
}

/// Submits the picture in bands, so that there is progress to show, and waits for them.
void draw_in_bands(ceria::TaskManager& manager, const mandelbrot::Scene& scene,
                   const ceria::Buffer<std::uint32_t>& counts, const Options& options) {
  const ceria::Kernel kernel = options.tint ? mandelbrot::register_marking_kernel(manager)
                                            : mandelbrot::register_kernel(manager);
  const std::size_t height = counts.size() / scene.width;
  const std::size_t band_rows = std::max<std::size_t>(128, height / 32);
  std::vector<ceria::Task> bands;
  for (std::size_t row = 0; row < height; row += band_rows) {
    const auto band =
        counts.slice(row * scene.width, std::min(band_rows, height - row) * scene.width);
    bands.push_back(mandelbrot::draw(manager, kernel, scene, band, row, options.target));
  }
  examples::Progress progress("drawing", bands.size());
  for (const ceria::Task& band : bands) {
    band.wait();
    progress.advance(1);
  }
}

void run(const ceria::Config& config, const Options& options) {
  examples::require_memory("a picture of this --width and --height", options.width * options.height,
                           sizeof(std::uint32_t) + 3);  // a count and a colour
  examples::OutputFile file(options.output);
  const mandelbrot::Scene scene = mandelbrot::frame(options.width, options.height, options.x,
                                                    options.y, options.span, options.iterations);
  examples::Image image{.width = options.width, .height = options.height, .channels = 3};
  image.bytes.resize(image.height * image.row_bytes());

  ceria::TaskManager manager{config};
  const auto counts = manager.allocate<std::uint32_t>(image.width * image.height);
  draw_in_bands(manager, scene, counts, options);
  examples::report_processors(manager.stats());
  mandelbrot::check(scene, counts.read());

  manager.iterate(paint, counts.size(), in(counts), discard(manager.wrap(image.bytes)),
                  scene.iterations, options.tint);
  manager.wait();
  examples::write_png(file, image);
}

}  // namespace

int main(int argc, char** argv) {
  Options options;
  examples::CommandLine command("mandelbrot", "Draws the Mandelbrot set as a PNG.");
  command.option("-o,--output", options.output, "The picture to write");
  command.option("--width", options.width, "Pixels across", {1, 1'000'000});
  command.option("--height", options.height, "Pixels down", {1, 1'000'000});
  command.option("--iterations", options.iterations, "The most for one pixel", {1, 1'000'000'000});
  command.option("--real", options.x, "The centre's real part", {-100, 100});
  command.option("--imaginary", options.y, "The centre's imaginary part", {-100, 100});
  command.option("--span", options.span, "The picture's width in the plane", {1e-5, 100});
  command.flag("--tint", options.tint, "Blue where the CPU computed, green where a device did");
  command.target_option(options.target);
  return command.run(argc, argv, [&](const ceria::Config& config) { run(config, options); });
}
