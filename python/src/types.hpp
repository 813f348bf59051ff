#pragma once

#include "python/src/numpy.hpp"

#include <ceria/detail/type.hpp>

/// NumPy's element types, as Ceria's argument checks know them.
namespace ceria::python {

using detail::Scalar;
using detail::Type;

/// A type that lasts as long as the process, as tasks need theirs to.
const Type& lasting_type(Scalar scalar, std::uint32_t lanes, std::size_t size);

/// A complex number is a vector of two, and whatever else is no number is a struct of its size.
/// Throws for a dtype whose bytes would mean nothing to a kernel.
const Type& type_of_dtype(nb::handle dtype);

/// The same number, in an array whose rows have three. It is refused for vectors that are padded.
const Type& in_rows_of_three(const Type& number);

/// Whether Ceria can convert and combine values of the type.
inline bool is_plain_number(const Type& type) {
  return type.scalar != Scalar::none && type.scalar != Scalar::f16 && type.lanes == 1;
}

}  // namespace ceria::python
