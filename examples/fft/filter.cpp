#include "examples/fft/filter.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace fft {
namespace {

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

Filter::Filter(ceria::TaskManager& manager, const Shape& shape, ceria::Target target)
    : Filter(manager, shape, target, RowTransform::register_kernel(manager, target)) {}

Filter::Filter(ceria::TaskManager& manager, const Shape& shape, ceria::Target target,
               const examples::GroupKernel& transform)
    : manager_(manager),
      shape_(shape),
      rows_(manager, transform, shape.width),
      columns_(manager, transform, shape.height),
      row_gains_(low_pass_gains(manager, shape.width, shape.cutoff)),
      column_gains_(low_pass_gains(manager, shape.height, shape.cutoff)),
      transposed_(manager.allocate<Complex>(shape.width * shape.height, ceria::Usage::scratch)),
      scratch_(manager.allocate<Complex>(scratch_size(shape), ceria::Usage::scratch)) {
  const ceria::KernelOptions options{.defines = {{"LANES", static_cast<int>(transform.group)}}};
  transpose_ = manager.register_task("fft.cl", "transpose", options);
  transpose_group_ = examples::group_for(transpose_, target, 256);
  high_pass_ = manager.register_task("fft.cl", "high_pass", options);
}

std::size_t Filter::scratch_size(const Shape& shape) {
  return std::max(shape.height * RowTransform::padded_length(shape.width),
                  shape.width * RowTransform::padded_length(shape.height));
}

void Filter::transpose(const ceria::Buffer<Complex>& from, const ceria::Buffer<Complex>& to,
                       std::size_t from_length, ceria::Target target) const {
  const std::size_t to_length = from.size() / from_length;
  // A group of several rows uses more of each cache line that it reads.
  const std::size_t down = std::gcd(from_length, std::min<std::size_t>(transpose_group_, 32));
  const std::size_t across = transpose_group_ / down;
  const ceria::Range whole_groups{(to_length + across - 1) / across * across, from_length};
  auto task = manager_.create_task(transpose_).on(target).group_size({across, down});
  task.iterate(whole_groups, in(from), split(out(to), {.stride = to_length}), from_length,
               to_length);
}

void Filter::submit(const ceria::Buffer<Complex>& plane, ceria::Target target) const {
  const std::size_t width = shape_.width;
  const std::size_t height = shape_.height;

  rows_.submit(plane, scratch_, target);
  transpose(plane, transposed_, width, target);
  columns_.submit(transposed_, scratch_, target);

  manager_.create_task(high_pass_)
      .on(target)
      .iterate({height, width}, split(inout(transposed_)), in(column_gains_), in(row_gains_),
               height, 1.F / static_cast<float>(plane.size()));

  columns_.submit(transposed_, scratch_, target);
  transpose(transposed_, plane, height, target);
  rows_.submit(plane, scratch_, target);
}

}  // namespace fft
