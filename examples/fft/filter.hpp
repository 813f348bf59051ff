#pragma once

#include "examples/fft/transform.hpp"

#include <ceria/ceria.hpp>

#include <cstddef>

namespace fft {

/// A Gaussian high-pass filter for planes of one size: a wave of f cycles a pixel keeps
/// 1 - exp(-f^2 / 2 cutoff^2) of its height.
struct Shape {
  std::size_t width;
  std::size_t height;
  double cutoff;
};

class Filter {
 public:
  /// Its groups suit the processors of `target`.
  Filter(ceria::TaskManager& manager, const Shape& shape,
         ceria::Target target = ceria::Target::any);

  /// The elements of scratch memory that the transforms take.
  static std::size_t scratch_size(const Shape& shape);

  /// Submits the tasks that filter the real parts of `plane`, whose imaginary parts are 0.
  void submit(const ceria::Buffer<Complex>& plane, ceria::Target target = ceria::Target::any) const;

 private:
  Filter(ceria::TaskManager& manager, const Shape& shape, ceria::Target target,
         const examples::GroupKernel& transform);

  void transpose(const ceria::Buffer<Complex>& from, const ceria::Buffer<Complex>& to,
                 std::size_t from_length, ceria::Target target) const;

  ceria::TaskManager& manager_;
  Shape shape_;
  ceria::Kernel transpose_;
  std::size_t transpose_group_ = 0;
  ceria::Kernel high_pass_;
  RowTransform rows_;
  RowTransform columns_;
  ceria::Buffer<float> row_gains_;
  ceria::Buffer<float> column_gains_;
  ceria::Buffer<Complex> transposed_;
  ceria::Buffer<Complex> scratch_;
};

}  // namespace fft
