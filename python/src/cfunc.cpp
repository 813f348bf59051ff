#include "python/src/cfunc.hpp"

#include "TaskManager/kernel/number.hpp"
#include "python/src/errors.hpp"

#include <ceria/detail/closure.hpp>

#include <bit>
#include <cstring>

namespace ceria::python {
namespace {

using detail::Argument;
using detail::Role;

bool arrives_as_pointer(const Argument& argument) {
  return argument.role == Role::local ||
         (argument.role <= Role::reduce && argument.late == detail::Late::no);
}

bool same_elements(const Type& one, const Type& other) {
  return &one == &other ||
         (one.scalar != Scalar::none && one.scalar == other.scalar && one.lanes == other.lanes);
}

ffi_type* ffi_type_of(const Cfunc::Parameter& parameter) {
  if (parameter.is_pointer) {
    return &ffi_type_pointer;
  }
  return detail::with_type(parameter.type->scalar, []<class T>(T) {
    constexpr auto width = static_cast<std::size_t>(std::countr_zero(sizeof(T)));
    const std::array signed_types{&ffi_type_sint8, &ffi_type_sint16, &ffi_type_sint32,
                                  &ffi_type_sint64};
    const std::array unsigned_types{&ffi_type_uint8, &ffi_type_uint16, &ffi_type_uint32,
                                    &ffi_type_uint64};
    return std::is_same_v<T, float>    ? &ffi_type_float
           : std::is_same_v<T, double> ? &ffi_type_double
           : std::is_signed_v<T>       ? signed_types[width]
                                       : unsigned_types[width];
  });
}

}  // namespace

Cfunc::Cfunc(std::string name, std::uintptr_t address, std::vector<Parameter> parameters)
    : name_(std::move(name)),
      function_(reinterpret_cast<void (*)()>(address)),
      parameters_(std::move(parameters)) {
  for (const Parameter& parameter : parameters_) {
    if (!parameter.is_pointer && !is_plain_number(*parameter.type)) {
      refuse(name_ + " takes a " + parameter.text + " by value; let it take a pointer to one");
    }
    types_.push_back(ffi_type_of(parameter));
  }
  if (ffi_prep_cif(&interface_, FFI_DEFAULT_ABI, static_cast<unsigned>(types_.size()),
                   &ffi_type_void, types_.data()) != FFI_OK) {
    throw Error(ErrorCode::unsupported, "libffi cannot call " + name_);
  }
}

std::uint64_t Cfunc::convert(std::size_t position, const Type& from, const void* value) const {
  const Type& to = *parameters_[position].type;
  detail::check_number(position, from, value, to);
  const long double number = detail::with_type(from.scalar, [&]<class From>(From given) {
    std::memcpy(&given, value, sizeof(From));
    return static_cast<long double>(given);
  });
  return detail::with_type(to.scalar, [&]<class To>(To converted) {
    converted = static_cast<To>(number);
    std::uint64_t cell = 0;
    std::memcpy(&cell, &converted, sizeof(To));
    return cell;
  });
}

void Cfunc::check(unsigned dimensions, std::span<const Argument> arguments) const {
  const std::size_t bounds = std::size_t{2} * dimensions;
  if (parameters_.size() != bounds + arguments.size()) {
    refuse(name_ + " has " + std::to_string(parameters_.size()) +
           " parameters, but the task gives " +
           (bounds != 0 ? "a begin and an end for each of " + std::to_string(dimensions) +
                              " dimensions, and then "
                        : "") +
           std::to_string(arguments.size()) + " arguments");
  }
  for (std::size_t position = 0; position < parameters_.size(); ++position) {
    const Parameter& parameter = parameters_[position];
    const auto require = [&](bool holds, const char* given) {
      if (!holds) {
        refuse(name_ + ": parameter " + std::to_string(position + 1) + " is " + parameter.text +
               ", but the task gives " + given);
      }
    };
    if (position < bounds) {
      require(!parameter.is_pointer, "a block's begin or end there");
      continue;
    }
    const Argument& argument = arguments[position - bounds];
    if (arrives_as_pointer(argument)) {
      require(parameter.is_pointer, "an array");
      require(parameter.type == nullptr || same_elements(*parameter.type, *argument.type),
              "an array of another dtype; make the two agree");
    } else {
      require(!parameter.is_pointer, "a value");
      require(is_plain_number(*argument.type), "a value that is no single number");
      if (argument.role == Role::value && argument.data != nullptr) {
        convert(position, *argument.type, argument.data);
      }
    }
  }
}

void Cfunc::call(unsigned dimensions, const Block& block, std::span<const Argument> arguments,
                 std::span<const detail::Slot> slots) const {
  std::vector<std::uint64_t> cells;
  cells.reserve(parameters_.size());
  for (unsigned dimension = 0; dimension < dimensions; ++dimension) {
    for (const std::size_t bound : {block.begin.at(dimension), block.end.at(dimension)}) {
      cells.push_back(convert(cells.size(), detail::type_of<std::size_t>, &bound));
    }
  }
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    cells.push_back(arrives_as_pointer(arguments[index])
                        ? reinterpret_cast<std::uintptr_t>(slots[index].data)
                        : convert(cells.size(), *arguments[index].type, slots[index].data));
  }
  std::vector<void*> values;
  values.reserve(cells.size());
  for (std::uint64_t& cell : cells) {
    values.push_back(&cell);
  }
  ffi_call(&interface_, function_, nullptr, values.data());
}

}  // namespace ceria::python
