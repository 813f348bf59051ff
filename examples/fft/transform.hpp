#pragma once

#include "examples/common/groups.hpp"

#include <ceria/ceria.hpp>

#include <array>
#include <cstddef>
#include <cstdint>

namespace fft {

/// The real and the imaginary part: a kernel's `float2`.
using Complex = std::array<float, 2>;

/// The discrete Fourier transform of rows of one length, whatever its factors.
/// A power of two is transformed directly. Any other length is a convolution with a chirp
/// (Bluestein's algorithm), done with transforms of a larger power of two.
class RowTransform {
 public:
  /// The most work-items that share a row. fft.cl takes their number as `LANES`.
  static constexpr int lanes = 128;

  static examples::GroupKernel register_kernel(ceria::TaskManager& manager, ceria::Target target);

  /// The elements of scratch memory that a row of this length takes.
  static std::size_t padded_length(std::size_t length);

  RowTransform(ceria::TaskManager& manager, examples::GroupKernel kernel, std::size_t length);

  /// Submits the transform of each row of `rows`, in place.
  void submit(const ceria::Buffer<Complex>& rows, const ceria::Buffer<Complex>& scratch,
              ceria::Target target) const;

 private:
  ceria::TaskManager& manager_;
  examples::GroupKernel kernel_;
  std::size_t length_;
  std::size_t padded_;
  ceria::Buffer<Complex> twiddles_;  // at gap + j: the j-th of a stage whose pairs are gap apart
  ceria::Buffer<Complex> chirp_;     // all 1 for a power of two, and 0 in the padding
  ceria::Buffer<Complex> response_;  // the conjugate chirp's spectrum, scaled, in reversed order
  ceria::Buffer<std::uint32_t> frequencies_;  // the one that a transform leaves at each index
};

}  // namespace fft
