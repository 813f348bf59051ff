#include "Gpu/opencl/compiler_text.hpp"

#include "TaskManager/kernel/flags.hpp"
#include "TaskManager/kernel/source_encoding.hpp"
#include "TaskManager/kernel/source_text.hpp"

#include <ceria/error.hpp>

namespace ceria::detail::opencl {
namespace {

struct ScalarName {
  std::string_view name;
  Scalar scalar;
  std::size_t size;
  std::string_view extension;  ///< that declares the type
};

constexpr std::array<ScalarName, 11> scalar_names{{{"char", Scalar::i8, 1, ""},
                                                   {"uchar", Scalar::u8, 1, ""},
                                                   {"short", Scalar::i16, 2, ""},
                                                   {"ushort", Scalar::u16, 2, ""},
                                                   {"int", Scalar::i32, 4, ""},
                                                   {"uint", Scalar::u32, 4, ""},
                                                   {"long", Scalar::i64, 8, ""},
                                                   {"ulong", Scalar::u64, 8, ""},
                                                   {"float", Scalar::f32, 4, ""},
                                                   {"half", Scalar::f16, 2, "cl_khr_fp16"},
                                                   {"double", Scalar::f64, 8, "cl_khr_fp64"}}};
constexpr std::array<std::uint32_t, 6> lane_counts{1, 2, 3, 4, 8, 16};

/// A probe's kind is a byte: the lanes less one, then the `Scalar`, or this for a sampler.
constexpr std::size_t sampler_kind = 15;

std::string vector_name(const ScalarName& scalar, std::uint32_t lanes) {
  return std::string(scalar.name) + (lanes == 1 ? "" : std::to_string(lanes));
}

std::string kind_term(const std::string& type, std::size_t kind) {
  return " + __builtin_types_compatible_p(ceria_type, " + type + ") * " + std::to_string(kind);
}

/// Defines the macro `ceria_is_NAME(T)` as the kind of T, if that is this scalar or a vector of it.
std::string kind_macro(const ScalarName& scalar) {
  const std::string head = "#define ceria_is_" + std::string(scalar.name) + "(ceria_type) 0";
  std::string terms;
  for (const std::uint32_t lanes : lane_counts) {
    terms += kind_term(vector_name(scalar, lanes),
                       std::size_t{lanes - 1} * 16 + static_cast<std::size_t>(scalar.scalar));
  }
  if (scalar.extension.empty()) {
    return head + terms + "\n";
  }
  const std::string extension(scalar.extension);
  // A single `half` can be stored without its extension.
  const std::string always =
      scalar.scalar == Scalar::f16 ? kind_term("half", static_cast<std::size_t>(Scalar::f16)) : "";
  return "#ifdef " + extension + "\n#pragma OPENCL EXTENSION " + extension + " : enable\n" + head +
         terms + "\n#else\n" + head + always + "\n#endif\n";
}

/// Defines the macro `ceria_kind(T)`.
std::string kind_macros(bool samplers) {
  std::string text;
  std::string sum = "0";
  for (const ScalarName& scalar : scalar_names) {
    text += kind_macro(scalar);
    sum += " + ceria_is_" + std::string(scalar.name) + "(ceria_type)";
  }
  sum += kind_term("signed char", static_cast<std::size_t>(Scalar::i8));
  sum += kind_term("bool", static_cast<std::size_t>(Scalar::boolean));
  sum += samplers ? kind_term("sampler_t", sampler_kind) : "";
  return text + "#define ceria_kind(ceria_type) (" + sum + ")\n";
}

/// -1 / 2 is 0 if signed, negative if floating, 1 as a bool, and otherwise half the greatest value.
Scalar scalar_with_quotient(std::size_t size, std::uint64_t bytes) {
  const std::uint64_t sign = std::uint64_t{1} << (8 * size - 1);
  const std::uint64_t quotient = bytes & (sign | (sign - 1));
  if (quotient == 1) {
    return Scalar::boolean;
  }
  for (const ScalarName& name : scalar_names) {
    const bool matches = name.scalar >= Scalar::f16
                             ? quotient >= sign
                             : quotient == (name.name[0] == 'u' ? sign - 1 : 0);
    if (name.size == size && matches) {
      return name.scalar;
    }
  }
  return Scalar::none;
}

}  // namespace

CompilerInput compiler_input(const BuildRequest& request) {
  // Drivers split their flags at every space. So macros go into the text, as the headers have.
  const CompilerFlags given = parse_flags(request.options);
  std::string flags = "-cl-kernel-arg-info";
  for (const std::string& flag : given.others) {
    if (!flag.starts_with('-') ||
        flag.find_first_of(std::string_view(" \t\r\n\"'\0", 7)) != std::string::npos) {
      throw Error(ErrorCode::invalid_argument,
                  request.source->name + ": " + string_literal(flag) +
                      " is not an OpenCL compiler flag; those start with -, and only -D and -I "
                      "may hold spaces");
    }
    flags += " " + flag;
  }
  // Nobody sees the warnings of a build that succeeds, but some drivers print their number.
  if (flags.find(" -W") == std::string::npos) {
    flags += " -w";
  }
  return {"#line 1 \"<defines>\"\n" + define_lines(given.defines) + request.defines +
              request.source->text,
          flags};
}

std::string element_type_name(std::string_view reported) {
  std::string name(trim_blanks(reported.substr(0, reported.find_first_of("*["))));
  if (name.ends_with('(')) {
    name = trim_blanks(name.substr(0, name.size() - 1));
  }
  for (const std::string_view qualifier :
       {"const ", "volatile ", "__global ", "__constant ", "__local ", "__private "}) {
    if (name.starts_with(qualifier)) {
      name.erase(0, qualifier.size());
    }
  }
  if (name.starts_with("unsigned ")) {
    name.replace(0, std::string_view("unsigned ").size(), "u");
  }
  return name == "signed char" ? "char" : name;
}

std::optional<Type> builtin_type(std::string_view name) {
  if (name == "void") {
    return Type{};
  }
  for (const ScalarName& scalar : scalar_names) {
    for (const std::uint32_t lanes : lane_counts) {
      if (name.starts_with(scalar.name) && name == vector_name(scalar, lanes)) {
        return Type{scalar.scalar, lanes, scalar.size * (lanes == 3 ? 4 : lanes)};
      }
    }
  }
  return std::nullopt;
}

std::string TypeProbe::added_to(const std::string& program) const {
  // The driver names types as they were after preprocessing, so no macro may change them again.
  std::string text = program + "\n\n";
  for (const LogicalLine& line : logical_lines(program)) {
    const std::string_view macro = leading_identifier(line.operand());
    if (line.directive() == "define" && !macro.empty() && !macro.starts_with("__") &&
        !macro.starts_with("cl_")) {
      text += "#undef " + std::string(macro) + "\n";
    }
  }
  if (method == Method::builtins) {
    text += kind_macros(program.find("sampler_t") != std::string::npos);
  }
  text += "__kernel void " + std::string(kernel_name) + "(__global ulong* ceria_record) {\n";
  for (const std::string& name : type_names) {
    text += "{ ceria_record[0] = sizeof(" + name + ");\n";
    text += "typedef " + name + " ceria_probed;\n";
    if (method == Method::builtins) {
      text += "ceria_record[1] = ceria_kind(ceria_probed);\n";
    } else if (method == Method::arithmetic) {
      text +=
          "ceria_record[1] = vec_step(ceria_probed);\n"
          "union { ulong ceria_bytes; ceria_probed ceria_value; } ceria_quotient = {0};\n"
          "ceria_quotient.ceria_value = (ceria_probed)(-1) / (ceria_probed)(2);\n"
          "ceria_record[2] = ceria_quotient.ceria_bytes;\n";
    }
    text += "ceria_record += 3; }\n";
  }
  return text + "}\n";
}

std::optional<Type> TypeProbe::decode(const Record& record) const {
  const auto [size, kind, quotient] = record;
  if (method == Method::builtins) {
    if (kind == sampler_kind) {
      return std::nullopt;
    }
    return Type{static_cast<Scalar>(kind % 16), static_cast<std::uint32_t>(kind / 16 + 1), size};
  }
  if (method == Method::arithmetic && kind != 0 && size >= kind && size / kind <= sizeof quotient) {
    return Type{scalar_with_quotient(size / kind, quotient), static_cast<std::uint32_t>(kind),
                size};
  }
  return Type{Scalar::none, 1, size};
}

}  // namespace ceria::detail::opencl
