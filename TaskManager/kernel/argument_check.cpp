#include "TaskManager/kernel/argument_check.hpp"

#include "TaskManager/base/text.hpp"
#include "TaskManager/kernel/number.hpp"
#include "TaskManager/region/data_access.hpp"

namespace ceria::detail {
namespace {

using ParameterKind = Parameter::Kind;

bool same_scalar(Scalar given, Scalar wanted) {
  const auto is_character = [](Scalar scalar) {
    return scalar == Scalar::byte || scalar == Scalar::i8 || scalar == Scalar::u8;
  };
  return given == wanted || (given == Scalar::byte && is_character(wanted)) ||
         ((wanted == Scalar::byte || wanted == Scalar::boolean) && is_character(given)) ||
         (given == Scalar::boolean && is_character(wanted)) ||
         (given == Scalar::u16 && wanted == Scalar::f16);
}

/// For types that are not both single numbers.
bool same_layout(const Type& given, const Type& wanted) {
  if (given.identity != nullptr && wanted.identity != nullptr) {
    return *given.identity == *wanted.identity;
  }
  if (given.size != wanted.size || is_number(given) ||
      (is_number(wanted) && wanted.scalar != Scalar::f16)) {
    return false;
  }
  return given.scalar == Scalar::none || wanted.scalar == Scalar::none ||
         same_scalar(given.scalar, wanted.scalar);
}

/// A buffer of numbers may be seen as vectors of them, and the other way round.
bool same_elements(const Type& given, const Type& wanted) {
  return wanted.size == 0 ||
         (given.scalar != Scalar::none && same_scalar(given.scalar, wanted.scalar) &&
          (given.lanes == 1 || wanted.lanes == 1)) ||
         same_layout(given, wanted);
}

std::size_t bytes_of_each(const Member& member) {
  return member.scalar == Scalar::f16
             ? 2
             : with_type(member.scalar, [](auto zero) { return sizeof zero; });
}

/// Either may have padding, or other names, where the other has a member.
bool members_agree(const Member& given, const Member& wanted) {
  const auto end = [](const Member& member) {
    return member.offset + member.count * bytes_of_each(member);
  };
  const bool overlap = given.offset < end(wanted) && wanted.offset < end(given);
  return (given.name != wanted.name || given.offset == wanted.offset) &&
         (!overlap || (same_scalar(given.scalar, wanted.scalar) &&
                       (given.offset - wanted.offset) % bytes_of_each(wanted) == 0));
}

std::string name_of(const Parameter& parameter, std::size_t position) {
  return parameter.name.empty() ? text("#", position + 1) : parameter.name;
}

std::string type_of_parameter(const Parameter& parameter) {
  if (parameter.type_name.empty()) {
    return type_text(parameter.type);
  }
  return is_number(parameter.type) || parameter.type.size == 0 ||
                 parameter.kind == ParameterKind::untyped
             ? parameter.type_name
             : text(parameter.type_name, " (", parameter.type.size, " bytes)");
}

[[noreturn]] void refuse_count(const Variant& variant, std::size_t given) {
  const std::vector<Parameter>& parameters = variant.signature->parameters;
  std::vector<std::string> names;
  names.reserve(parameters.size());
  for (const Parameter& parameter : parameters) {
    names.push_back(parameter.name.empty() ? type_of_parameter(parameter) : parameter.name);
  }
  throw Error(
      ErrorCode::invalid_argument,
      text(variant.title, " takes ", names.size(), names.size() == 1 ? " argument" : " arguments",
           names.empty() ? "" : " (" + comma_list(names) + ")", ", but the task gives ", given));
}

struct Check {
  const Variant& variant;
  const Parameter& parameter;
  std::size_t position;

  [[noreturn]] void refuse(const std::string& why) const {
    constexpr std::array kinds{"a buffer of ", "a value of type ", "local memory of ", "of type ",
                               "compiled as "};
    throw Error(
        ErrorCode::invalid_argument,
        text(variant.title, parameter.variable_bytes != 0 ? ": the symbol " : ": parameter ",
             name_of(parameter, position), " is ",
             kinds.at(static_cast<std::size_t>(parameter.kind)), parameter.is_const ? "const " : "",
             type_of_parameter(parameter), ", ", why));
  }

  [[noreturn]] void refuse_kind(const Argument& argument) const {
    const char* kind = is_array(argument)             ? "a buffer of "
                       : argument.role == Role::local ? "local memory of "
                                                      : "a value of type ";
    refuse(text("but the task gives ", kind, type_text(*argument.type),
                argument.role == Role::value && parameter.kind == Parameter::Kind::buffer
                    ? "; for an array of the program's, pass manager.wrap(array)"
                    : ""));
  }

  void buffer(const Argument& argument) const {
    if (!is_array(argument) || !same_elements(*argument.type, parameter.type)) {
      refuse_kind(argument);
    }
    if (const Type& given = *argument.type;
        given.row == parameter.type.lanes &&
        parameter.type.size != parameter.type.lanes * given.size) {
      refuse(text("but the task gives rows of ", size_text(parameter.type.lanes * given.size),
                  "; give an array of shape (n, ", parameter.type.size / given.size,
                  "), whose last column is padding"));
    }
    if (parameter.is_const && argument.role != Role::in) {
      refuse("but the task declares that it is written; pass it with in()");
    }
    if (!parameter.is_const && argument.role == Role::in && variant.side == Side::cpu) {
      refuse("but the task passes it with in(); take a std::span<const T>");
    }
    if (parameter.variable_bytes != 0 && bytes_of(argument) != parameter.variable_bytes) {
      refuse(text("which has ", size_text(parameter.variable_bytes), ", but the task gives ",
                  size_text(bytes_of(argument)), "; give a buffer of the variable's size"));
    }
  }

  void members(const std::vector<Member>& all) const {
    const auto describe = [](const Member& member) {
      return text(member.name, " (", type_text({member.scalar, 1, bytes_of_each(member)}),
                  " at byte ", member.offset, ")");
    };
    const std::vector<Parameter>& read = variant.judge->kernel.signature.parameters;
    for (const Member& wanted : read.at(position).members) {
      for (const Member& given : all) {
        if (!members_agree(given, wanted)) {
          refuse(text("which has the member ", describe(wanted), ", but the task gives one with ",
                      describe(given), "; keep the types and the order of the fields in step"));
        }
      }
    }
  }

  void untyped(const Argument& argument, std::size_t extent) const {
    const Type& given = *argument.type;
    const bool wants_integer = is_number(parameter.type) && !is_array(argument);
    if (wants_integer && given.scalar >= Scalar::f16) {
      refuse_kind(argument);
    }
    if ((is_array(argument) ? sizeof(void*) : given.size) == parameter.type.size) {
      return;
    }
    if (!wants_integer) {
      refuse(text("but the task gives ", is_array(argument) ? "a buffer" : type_text(given),
                  "; the file does not tell the type, so give exactly the kernel's own"));
    }
    value(argument, extent);
  }

  void local(const Argument& argument) const {
    if (!same_elements(*argument.type, parameter.type)) {
      refuse_kind(argument);
    }
  }

  void value(const Argument& argument, std::size_t extent) const {
    if (is_array(argument) || argument.role == Role::local) {
      refuse_kind(argument);
    }
    if (parameter.type.size == 0) {
      refuse(
          "whose size the device's compiler does not tell; name the type with a typedef at file "
          "scope, or pass it in a buffer");
    }
    const Type& given = *argument.type;
    if (!is_number(given) || !is_number(parameter.type)) {
      if (!same_layout(given, parameter.type)) {
        refuse_kind(argument);
      }
      return;
    }
    if (given.scalar == parameter.type.scalar || argument.late == Late::value) {
      return;
    }
    // A piece's value is anything up to the extent; the odd one below shows a float's rounding.
    const std::array<std::size_t, 2> extremes{extent, extent - (extent != 0 ? 1 : 0)};
    const bool of_piece = argument.role != Role::value;
    for (std::size_t turn = 0; turn < (of_piece ? 2 : 1); ++turn) {
      const void* number = of_piece ? &extremes.at(turn) : argument.data;
      std::uint64_t converted = 0;
      if (!convert_number(given.scalar, number, parameter.type.scalar, converted)) {
        refuse(text("which cannot hold ", number_text(given.scalar, number)));
      }
    }
  }
};

}  // namespace

void check_arguments(const Variant& variant, std::span<const Argument> arguments,
                     std::size_t extent) {
  if (variant.takes_anything()) {
    return;
  }
  const std::vector<Parameter>& parameters = variant.signature->parameters;
  const auto given = static_cast<std::size_t>(std::count_if(
      arguments.begin(), arguments.end(),
      [&](const Argument& argument) { return has_parameter(argument, variant.side); }));
  if (given != parameters.size()) {
    refuse_count(variant, given);
  }
  std::size_t position = 0;
  for (const Argument& argument : arguments) {
    if (!has_parameter(argument, variant.side)) {
      continue;
    }
    const Check check{variant, parameters[position], position};
    ++position;
    const ParameterKind kind = check.parameter.kind;
    const ParameterKind local_kind =
        variant.side == Side::cpu ? ParameterKind::buffer : ParameterKind::local;
    if (argument.role == Role::local && kind == local_kind) {
      check.local(argument);
    } else if (kind == ParameterKind::buffer) {
      check.buffer(argument);
    } else if (kind == ParameterKind::value) {
      check.value(argument, extent);
    } else if (kind == ParameterKind::untyped) {
      check.untyped(argument, extent);
    } else {
      check.refuse("so the task must give ceria::local<T>(count)");
    }
    if (argument.type->members != nullptr && variant.judge) {
      check.members(*argument.type->members);
    }
  }
}

}  // namespace ceria::detail
