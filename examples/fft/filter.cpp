#include "examples/fft/filter.hpp"

#include <algorithm>
#include <cmath>
#include <span>

namespace fft {
namespace {

void transpose_on_cpu(ceria::Block block, std::span<const Complex> from, std::span<Complex> to,
                      std::size_t from_length, std::size_t to_length, std::size_t first_row) {
  constexpr std::size_t strip = 8;  // a cache line of `from`
  for (std::size_t top = block.begin[1]; top < block.end[1]; top += strip) {
    for (std::size_t x = block.begin[0]; x < block.end[0]; ++x) {
      for (std::size_t y = top; y < std::min(top + strip, block.end[1]); ++y) {
        to[y * to_length + x] = from[x * from_length + first_row + y];
      }
    }
  }
}

/// Also conjugates and scales the spectrum, so that the forward transform leads back from it.
void high_pass_on_cpu(ceria::Block block, std::span<Complex> spectrum, std::span<const float> along,
                      std::span<const float> across, std::size_t length, float scale) {
  for (std::size_t y = block.begin[1]; y < block.end[1]; ++y) {
    for (std::size_t x = block.begin[0]; x < block.end[0]; ++x) {
      const float gain = scale * (1 - along[x] * across[y]);
      Complex& value = spectrum[y * length + x];
      value = {gain * value[0], -gain * value[1]};
    }
  }
}

/// One axis of the low-pass filter that is subtracted: a Gaussian is the product of its axes.
ceria::Buffer<float> low_pass_gains(ceria::TaskManager& manager, std::size_t length,
                                    double cutoff) {
  ceria::Buffer<float> buffer = manager.allocate<float>(length);
  const auto gains = buffer.write();
  for (std::size_t i = 0; i < length; ++i) {
    const double f = static_cast<double>(std::min(i, length - i)) / static_cast<double>(length);
    const double gain = std::exp(-f * f / (2 * cutoff * cutoff));
    gains[i] = gain < 1e-12 ? 0 : static_cast<float>(gain);  // subnormal products are slow
  }
  return buffer;
}

}  // namespace

Filter::Filter(ceria::TaskManager& manager, const Shape& shape)
    : Filter(manager, shape, RowTransform::register_kernel(manager)) {}

Filter::Filter(ceria::TaskManager& manager, const Shape& shape, const ceria::Kernel& transform)
    : manager_(manager),
      shape_(shape),
      rows_(manager, transform, shape.width),
      columns_(manager, transform, shape.height),
      row_gains_(low_pass_gains(manager, shape.width, shape.cutoff)),
      column_gains_(low_pass_gains(manager, shape.height, shape.cutoff)),
      transposed_(manager.allocate<Complex>(shape.width * shape.height, ceria::Usage::scratch)),
      scratch_(manager.allocate<Complex>(
          std::max(shape.height * rows_.scratch_length(), shape.width * columns_.scratch_length()),
          ceria::Usage::scratch)) {
  const ceria::KernelOptions options{.defines = {{"LANES", RowTransform::lanes}}};
  transpose_ = manager.register_task("fft.cl", "transpose", options).add(transpose_on_cpu);
  high_pass_ = manager.register_task("fft.cl", "high_pass", options).add(high_pass_on_cpu);
}

void Filter::submit(const ceria::Buffer<Complex>& plane, ceria::Target target) const {
  const std::size_t width = shape_.width;
  const std::size_t height = shape_.height;
  auto transpose = manager_.create_task(transpose_).on(target);
  auto high_pass = manager_.create_task(high_pass_).on(target);

  rows_.submit(plane, scratch_, target);
  transpose.iterate({height, width}, in(plane), split(discard(transposed_)), width, height,
                    ceria::piece_offset);
  columns_.submit(transposed_, scratch_, target);

  high_pass.iterate({height, width}, split(inout(transposed_)), in(column_gains_),
                    split(in(row_gains_), {.stride = 1}), height,
                    1.F / static_cast<float>(plane.size()));

  columns_.submit(transposed_, scratch_, target);
  transpose.iterate({width, height}, in(transposed_), split(discard(plane)), height, width,
                    ceria::piece_offset);
  rows_.submit(plane, scratch_, target);
}

}  // namespace fft
