// A chain of split kernels whose data stays on the device: a high-pass filter by Fourier transform.

#include "examples/common/command_line.hpp"
#include "examples/common/memory.hpp"
#include "examples/common/png.hpp"
#include "examples/common/report.hpp"
#include "examples/fft/filter.hpp"
#include "examples/fft/reference.hpp"

#include <algorithm>
#include <cmath>
#include <iostream>
#include <string>
#include <vector>

namespace {

/// The plane, its original and its transpose, and FFTW's values and half spectrum.
constexpr double bytes_for_pixel = 3 * sizeof(fft::Complex) + 2 * sizeof(double);

/// Filters each colour channel around middle grey, and returns the greatest difference from FFTW.
double filter_image(ceria::TaskManager& manager, examples::Image& image, double cutoff,
                    ceria::Target target) {
  const fft::Shape shape{image.width, image.height, cutoff};
  const double bytes = bytes_for_pixel * static_cast<double>(image.width * image.height) +
                       static_cast<double>(fft::Filter::scratch_size(shape) * sizeof(fft::Complex));
  examples::require_memory("filtering a picture of this width and height", 1, bytes);
  const fft::Filter filter(manager, shape, target);
  const auto plane = manager.allocate<fft::Complex>(image.width * image.height);
  const auto white = static_cast<float>(image.white());
  std::vector<fft::Complex> original(plane.size());
  examples::Progress progress("filtering", 2 * image.colour_channels());
  double difference = 0;

  for (std::size_t channel = 0; channel < image.colour_channels(); ++channel) {
    for (std::size_t i = 0; i < original.size(); ++i) {
      original[i] = {static_cast<float>(image.sample(i * image.channels + channel)) / white, 0};
    }
    std::ranges::copy(original, plane.write().begin());
    filter.submit(plane, target);
    const std::vector<double> reference = fft::filter_with_fftw(shape, original);  // meanwhile
    progress.advance(1);

    const auto filtered = plane.read();
    difference = std::max(difference, fft::compare(filtered, reference));
    for (std::size_t i = 0; i < filtered.size(); ++i) {
      const float level = std::clamp(0.5F + filtered[i][0], 0.F, 1.F);
      image.set_sample(i * image.channels + channel, std::lround(level * white));
    }
    progress.advance(1);
  }
  return difference;
}

}  // namespace

int main(int argc, char** argv) {
  std::string input;
  std::string output = "filtered.png";
  double cutoff = 0.02;
  ceria::Target target = ceria::Target::any;
  examples::CommandLine command("fft", "Keeps the fine detail of a PNG: a high-pass filter.");
  command.option("INPUT", input, "The picture to read");
  command.require("INPUT");
  command.option("OUTPUT,-o,--output", output, "The picture to write");
  command.option("--cutoff", cutoff, "Waves well below this many cycles a pixel go", {1e-6, 1});
  command.target_option(target);

  return command.run(argc, argv, [&](const ceria::Config& config) {
    examples::Image image = examples::read_png(input, bytes_for_pixel);
    examples::OutputFile file(output);
    ceria::TaskManager manager{config};
    const double difference = filter_image(manager, image, cutoff, target);
    examples::report_processors(manager.stats());
    std::cerr << "greatest difference from FFTW: " << difference << " of white\n";
    examples::write_png(file, image);
  });
}
