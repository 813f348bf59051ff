#include "examples/fft/reference.hpp"

#include <fftw3.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <stdexcept>
#include <string>

namespace fft {
namespace {

void execute_once(fftw_plan plan) {
  if (plan == nullptr) {
    throw std::runtime_error("FFTW cannot transform a picture of this size");
  }
  fftw_execute(plan);
  fftw_destroy_plan(plan);
}

}  // namespace

std::vector<double> filter_with_fftw(const Shape& shape, std::span<const Complex> plane) {
  const int width = static_cast<int>(shape.width);
  const int height = static_cast<int>(shape.height);
  const int kept = width / 2 + 1;  // the other frequencies of a real row mirror these
  std::vector<double> values(plane.size());
  std::ranges::transform(plane, values.begin(), [](Complex value) { return value[0]; });
  std::vector<std::complex<double>> spectrum(shape.height * kept);
  auto* raw_spectrum = reinterpret_cast<fftw_complex*>(spectrum.data());

  execute_once(fftw_plan_dft_r2c_2d(height, width, values.data(), raw_spectrum, FFTW_ESTIMATE));
  auto value = spectrum.begin();
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < kept; ++x) {
      const double fx = x / (width * shape.cutoff);
      const double fy = std::min(y, height - y) / (height * shape.cutoff);
      *value++ *= -std::expm1(-(fx * fx + fy * fy) / 2) / static_cast<double>(plane.size());
    }
  }
  execute_once(fftw_plan_dft_c2r_2d(height, width, raw_spectrum, values.data(), FFTW_ESTIMATE));
  return values;
}

double compare(std::span<const Complex> plane, std::span<const double> reference) {
  double greatest = 0;
  for (std::size_t i = 0; i < plane.size(); ++i) {
    const double difference = std::abs(plane[i][0] - reference[i]);
    if (!(difference <= 1.0 / 65535)) {
      throw std::runtime_error("wrong result: pixel " + std::to_string(i) + " is " +
                               std::to_string(plane[i][0]) + ", but FFTW gives " +
                               std::to_string(reference[i]));
    }
    greatest = std::max(greatest, difference);
  }
  return greatest;
}

}  // namespace fft
