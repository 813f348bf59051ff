#include "python/src/types.hpp"

#include "python/src/errors.hpp"

#include <array>
#include <bit>
#include <map>
#include <tuple>

namespace ceria::python {
namespace {

Scalar scalar_for(char kind, std::size_t size) {
  using enum Scalar;
  if (size > 8 || !std::has_single_bit(size)) {
    return none;
  }
  const auto width = static_cast<std::size_t>(std::countr_zero(size));
  return kind == 'b'   ? boolean
         : kind == 'i' ? std::array{i8, i16, i32, i64}.at(width)
         : kind == 'u' ? std::array{u8, u16, u32, u64}.at(width)
         : kind == 'f' ? std::array{none, f16, f32, f64}.at(width)
                       : none;
}

}  // namespace

const Type& lasting_type(Scalar scalar, std::uint32_t lanes, std::size_t size) {
  static auto& types = *new std::map<std::tuple<Scalar, std::uint32_t, std::size_t>, Type>;
  return types.try_emplace({scalar, lanes, size}, Type{scalar, lanes, size}).first->second;
}

const Type& type_of_dtype(nb::handle dtype) {
  PyArray_Descr* const descriptor = as_descriptor(dtype);
  const auto size = static_cast<std::size_t>(PyDataType_ELSIZE(descriptor));
  if (PyDataType_REFCHK(descriptor) || size == 0) {
    refuse("elements of dtype " + text_of(dtype) +
           " are no plain bytes; use numbers or records of them, or give a function "
           "ceria.value() of the array");
  }
  if (PyDataType_HASFIELDS(descriptor) ? !nb::cast<bool>(dtype.attr("isnative"))
                                       : PyDataType_ISBYTESWAPPED(descriptor)) {
    refuse("dtype " + text_of(dtype) +
           " is byte-swapped; convert the array with a.astype(a.dtype.newbyteorder('='))");
  }
  const std::uint32_t lanes = descriptor->kind == 'c' ? 2 : 1;
  const Scalar scalar = scalar_for(lanes == 2 ? 'f' : descriptor->kind, size / lanes);
  return lasting_type(scalar, scalar == Scalar::none ? 1 : lanes, size);
}

}  // namespace ceria::python
