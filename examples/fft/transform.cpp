#include "examples/fft/transform.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <span>
#include <utility>
#include <vector>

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

/// Transforms a power of two of values, leaving each frequency at its index with the bits reversed.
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

/// The way back, but for a factor of the size. A convolution needs no reordering between the two.
void from_reversed_spectrum(std::span<Complex> v, std::span<const Complex> twiddles) {
  for (std::size_t gap = 1; gap < v.size(); gap *= 2) {
    for (std::size_t start = 0; start < v.size(); start += 2 * gap) {
      for (std::size_t j = 0; j < gap; ++j) {
        std::tie(v[start + j], v[start + gap + j]) =
            butterfly(v[start + j], times(v[start + gap + j], conjugate(twiddles[gap + j])));
      }
    }
  }
}

void undo_reversal(std::span<Complex> v) {
  for (std::size_t i = 1, reversed = 0; i < v.size(); ++i) {
    reversed ^= v.size() - (v.size() >> (std::countr_zero(i) + 1));  // adds 1, from the top bit
    if (i < reversed) {
      std::swap(v[i], v[reversed]);
    }
  }
}

void transform_on_cpu(ceria::Block block, std::span<Complex> rows, std::span<Complex> /*scratch*/,
                      std::span<const Complex> twiddles, std::span<const Complex> chirp,
                      std::span<const Complex> response, std::size_t length, std::size_t padded,
                      std::size_t /*count*/) {
  if (block.begin[0] != 0) {
    return;  // the call that has a row's first lane does the whole row
  }
  std::vector<Complex> v;  // one row's scratch memory, which stays in the cache
  for (std::size_t y = block.begin[1]; y < block.end[1]; ++y) {
    const std::span<Complex> row = rows.subspan(y * length, length);
    if (padded == length) {
      to_reversed_spectrum(row, twiddles);
      undo_reversal(row);
    } else {
      v.assign(padded, {});
      std::ranges::transform(row, chirp, v.begin(), times);
      to_reversed_spectrum(v, twiddles);
      std::ranges::transform(v, response, v.begin(), times);
      from_reversed_spectrum(v, twiddles);
      std::ranges::transform(chirp, v, row.begin(), times);
    }
  }
}

}  // namespace

ceria::Kernel RowTransform::register_kernel(ceria::TaskManager& manager) {
  return manager.register_task("fft.cl", "transform_rows", {.defines = {{"LANES", lanes}}})
      .add(transform_on_cpu);
}

RowTransform::RowTransform(ceria::TaskManager& manager, ceria::Kernel kernel, std::size_t length)
    : manager_(manager),
      kernel_(std::move(kernel)),
      length_(length),
      padded_(std::has_single_bit(length) ? length : std::bit_ceil(2 * length - 1)),
      twiddles_(manager.allocate<Complex>(padded_)),
      chirp_(manager.allocate<Complex>(length)),
      response_(manager.allocate<Complex>(padded_)) {
  const auto twiddles = twiddles_.write();
  for (std::size_t i = 1; i < padded_; ++i) {
    twiddles[i] = turn(i - std::bit_floor(i), std::bit_floor(i));
  }
  const auto chirp = chirp_.write();
  const auto response = response_.write();
  const Complex scale{1.F / static_cast<float>(padded_), 0};
  for (std::size_t i = 0; i < length; ++i) {
    chirp[i] = turn(i * i, length);
    response[i] = response[(padded_ - i) % padded_] = times(conjugate(chirp[i]), scale);
  }
  to_reversed_spectrum(response, twiddles);
}

void RowTransform::submit(const ceria::Buffer<Complex>& rows, const ceria::Buffer<Complex>& scratch,
                          ceria::Target target) const {
  const std::size_t count = rows.size() / length_;
  // Ceria cannot follow the butterflies' indices, so each piece is made a problem of its own.
  manager_.create_task(kernel_).on(target).iterate(
      ceria::Range{lanes, count}, split(inout(rows), {.stride = length_}),
      split(discard(scratch.slice(0, count * padded_)), {.stride = padded_}), in(twiddles_),
      in(chirp_), in(response_), length_, padded_, ceria::piece_size);
}

}  // namespace fft
