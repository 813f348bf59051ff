#include "Gpu/opencl/compiler_text.hpp"

#include "TaskManager/kernel/source_text.hpp"

#include <ceria/error.hpp>

#include <vector>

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
  return "#ifdef " + extension + "\n#pragma OPENCL EXTENSION " + extension + " : enable\n" + head +
         terms + "\n#else\n" + head + "\n#endif\n";
}

}  // namespace

CompilerInput compiler_input(const BuildRequest& request) {
  std::vector<Define> defines;
  std::string flags = "-cl-kernel-arg-info";
  for (std::size_t i = 0; i < request.options.size(); ++i) {
    const std::string& option = request.options[i];
    if (option.starts_with("-D") || option.starts_with("-I")) {
      // Drivers split their flags at every space. Includes are inlined already.
      const bool apart = option.size() == 2 && i + 1 < request.options.size();
      const std::string text(apart ? request.options[++i] : trim_blanks(option.substr(2)));
      const std::size_t equals = text.find('=');
      if (option[1] == 'D') {
        defines.emplace_back(text.substr(0, equals),
                             equals == std::string::npos ? "1" : text.substr(equals + 1));
      }
    } else if (!option.starts_with('-') ||
               option.find_first_of(std::string_view(" \t\r\n\"'\0", 7)) != std::string::npos) {
      throw Error(ErrorCode::invalid_argument,
                  request.source->name + ": " + string_literal(option) +
                      " is not one compiler flag; give each flag as an element of its own");
    } else {
      flags += " " + option;
    }
  }
  // Nobody sees the warnings of a build that succeeds, but some drivers print their number.
  if (flags.find(" -W") == std::string::npos) {
    flags += " -w";
  }
  return {
      "#line 1 \"<defines>\"\n" + define_lines(defines) + request.defines + request.source->text,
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

std::string TypeProbe::prelude(bool kinds, bool samplers) {
  std::string text = "\n";
  std::string sum = "0";
  if (kinds) {
    for (const ScalarName& scalar : scalar_names) {
      text += kind_macro(scalar);
      sum += " + ceria_is_" + std::string(scalar.name) + "(ceria_type)";
    }
    sum += kind_term("signed char", static_cast<std::size_t>(Scalar::i8));
    sum += kind_term("bool", static_cast<std::size_t>(Scalar::boolean));
    sum += samplers ? kind_term("sampler_t", sampler_kind) : "";
  }
  return text + "#define ceria_kind(ceria_type) (" + sum + ")\n";
}

std::string TypeProbe::kernel_name(std::size_t kernel) const {
  return "ceria_probe_" + std::to_string(number) + "_" + std::to_string(kernel);
}

std::string TypeProbe::code() const {
  std::string text;
  for (std::size_t kernel = 0; kernel < kernels; ++kernel) {
    // One byte to a kernel keeps each group within what any device allows.
    const std::string byte =
        kernel == 0 ? "ceria_kind(" + type_name + ")"
                    : "(sizeof(" + type_name + ") >> " + std::to_string(8 * (kernel - 1)) + ")";
    text += "__kernel __attribute__((reqd_work_group_size(";
    text += byte + " % 16 + 1, ";
    text += byte + " / 16 % 16 + 1, 1))) void ";
    text += kernel_name(kernel) + "(void) {}\n";
  }
  return text;
}

std::optional<Type> TypeProbe::decode(const Groups& groups) {
  if (groups[0][0] - 1 == sampler_kind) {
    return std::nullopt;
  }
  Type type{static_cast<Scalar>(groups[0][0] - 1), static_cast<std::uint32_t>(groups[0][1])};
  for (std::size_t kernel = kernels - 1; kernel > 0; --kernel) {
    type.size = type.size * 256 + (groups[kernel][1] - 1) * 16 + groups[kernel][0] - 1;
  }
  return type;
}

}  // namespace ceria::detail::opencl
