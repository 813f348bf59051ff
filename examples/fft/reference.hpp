#pragma once

#include "examples/fft/filter.hpp"

#include <span>
#include <vector>

namespace fft {

/// What a `Filter` should make of `plane`, worked out by FFTW in double precision.
std::vector<double> filter_with_fftw(const Shape& shape, std::span<const Complex> plane);

/// The greatest difference between the two, where white is 1. Throws if it is over 1/65535.
double compare(std::span<const Complex> plane, std::span<const double> reference);

}  // namespace fft
