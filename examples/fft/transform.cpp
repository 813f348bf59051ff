#include "examples/fft/transform.hpp"

#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <span>
#include <utility>

namespace fft {
namespace {

Complex times(Complex a, Complex b) {
  return {a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]};
}

Complex conjugate(Complex a) { return {a[0], -a[1]}; }

/// The sum and the difference.
std::pair<Complex, Complex> butterfly(Complex a, Complex b) {
  return {{a[0] + b[0], a[1] + b[1]}, {a[0] - b[0], a[1] - b[1]}};
}

/// exp(-i pi numerator / denominator). The angle is reduced in integers, where that is exact.
Complex turn(std::size_t numerator, std::size_t denominator) {
  const double angle = -std::numbers::pi * static_cast<double>(numerator % (2 * denominator)) /
                       static_cast<double>(denominator);
  return {static_cast<float>(std::cos(angle)), static_cast<float>(std::sin(angle))};
}

/// `index` is below `size`, a power of two.
std::size_t reverse_bits(std::size_t index, std::size_t size) {
  std::size_t reversed = 0;
  for (; size > 1; size /= 2, index /= 2) {
    reversed = 2 * reversed + index % 2;
  }
  return reversed;
}

/// Transforms a power of two of values into the order in which the kernel leaves its spectra.
void to_reversed_spectrum(std::span<Complex> v, std::span<const Complex> twiddles) {
  for (std::size_t gap = v.size() / 2; gap > 0; gap /= 2) {
    for (std::size_t start = 0; start < v.size(); start += 2 * gap) {
      for (std::size_t j = 0; j < gap; ++j) {
        const auto [sum, difference] = butterfly(v[start + j], v[start + gap + j]);
        v[start + j] = sum;
        v[start + gap + j] = times(difference, twiddles[gap + j]);
      }
    }
  }
}

}  // namespace

examples::GroupKernel RowTransform::register_kernel(ceria::TaskManager& manager,
                                                    ceria::Target target) {
  return examples::fit_group(
      manager.register_task("fft.cl", "transform_rows", {.needs = {"LANES"}}), "LANES", target,
      lanes);
}

std::size_t RowTransform::padded_length(std::size_t length) {
  return std::has_single_bit(length) ? length : std::bit_ceil(2 * length - 1);
}

RowTransform::RowTransform(ceria::TaskManager& manager, examples::GroupKernel kernel,
                           std::size_t length)
    : manager_(manager),
      kernel_(std::move(kernel)),
      length_(length),
      padded_(padded_length(length)),
      twiddles_(manager.allocate<Complex>(padded_)),
      chirp_(manager.allocate<Complex>(padded_)),
      response_(manager.allocate<Complex>(padded_)),
      frequencies_(manager.allocate<std::uint32_t>(length)) {
  const auto twiddles = twiddles_.write();
  for (std::size_t i = 1; i < padded_; ++i) {
    twiddles[i] = turn(i - std::bit_floor(i), std::bit_floor(i));
  }
  const auto chirp = chirp_.write();
  const auto response = response_.write();
  const auto frequencies = frequencies_.write();
  const bool direct = padded_ == length;
  const Complex scale{1.F / static_cast<float>(padded_), 0};
  for (std::size_t i = 0; i < length; ++i) {
    frequencies[i] = static_cast<std::uint32_t>(direct ? reverse_bits(i, length) : i);
    chirp[i] = direct ? Complex{1, 0} : turn(i * i, length);
    response[i] = response[(padded_ - i) % padded_] = times(conjugate(chirp[i]), scale);
  }
  to_reversed_spectrum(response, twiddles);
}

void RowTransform::submit(const ceria::Buffer<Complex>& rows, const ceria::Buffer<Complex>& scratch,
                          ceria::Target target) const {
  const std::size_t count = rows.size() / length_;
  manager_.create_task(kernel_.kernel)
      .on(target)
      .iterate(ceria::Range{kernel_.group, count}, split(inout(rows), {.stride = length_}),
               split(discard(scratch.slice(0, count * padded_)), {.stride = padded_}),
               in(twiddles_), in(chirp_), in(response_), in(frequencies_), length_, padded_);
}

}  // namespace fft
