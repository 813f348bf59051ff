// NIST's Matrix Market format, for real and integer numbers. Errors name the file and the line.
#pragma once

#include "examples/conjugate_gradients/matrix.hpp"

#include <span>
#include <string>
#include <vector>

namespace cg {

/// A square matrix, as coordinates or as an array, general or symmetric.
Matrix read_matrix(const std::string& file);

/// One column or row of `size` numbers.
std::vector<double> read_vector(const std::string& file, std::size_t size);

/// The file for one column, with enough digits to give the same numbers again.
std::string vector_text(std::span<const double> vector);

}  // namespace cg
