#include "TaskManager/kernel/driver_forms.hpp"

#include "TaskManager/base/text.hpp"
#include "TaskManager/facts/fault.hpp"

#include <array>
#include <map>

namespace ceria::detail {
namespace {

/// What is inserted further down uses no word that the file may have made a macro of.
constexpr std::string_view own_types = R"(typedef __typeof__(0UL) __ceria_bytes;
typedef __typeof__(sizeof 0) __ceria_address;
)";

constexpr std::string_view whole_groups = R"(
static inline __ceria_address __ceria_group_id(unsigned __ceria_d) {
  return get_global_id(__ceria_d) / get_local_size(__ceria_d);
}
#undef get_group_id
#define get_group_id __ceria_group_id
)";

/// By their distance from the file's end. None has a line end, so the driver's messages keep their
/// lines.
using Insertions = std::map<std::uint64_t, std::string>;

BuildRequest with_insertions(BuildRequest request, const Insertions& insertions,
                             const std::string& before) {
  auto source = std::make_shared<Source>(*request.source);
  for (const auto& [distance, insertion] : insertions) {
    source->text.insert(request.source->text.size() - distance, insertion);
  }
  request.source = std::move(source);
  request.defines = text(own_types, before, request.defines);
  return request;
}

/// For the numbers that a late argument may be converted from.
const char* name_of(Scalar scalar) {
  constexpr std::array names{"char", "uchar", "short", "ushort", "int", "uint", "long", "ulong"};
  return scalar == Scalar::f32
             ? "float"
             : names.at(static_cast<std::size_t>(scalar) - static_cast<std::size_t>(Scalar::i8));
}

/// `FaultFlags`, and whether a work-item lies past `up_to`'s count.
std::string late_helpers(const CompiledKernel& kernel) {
  return text(R"(
typedef struct { uint stop, launch; ulong fault, rounds; uint over; } __ceria_flags;
typedef __global __ceria_flags* __ceria_alarm;
static inline bool __ceria_is_over(__ceria_alarm flags) { return flags->over != 0; }
static inline bool __ceria_is_past(long count, ulong capacity, uint launch, __ceria_alarm flags) {
  if ((ulong)count > capacity && get_global_id(0) == 0) {
    flags->fault = )",
              Fault{Fault::overflow, 0}.encode(), "UL + clamp(count, -", Fault::far, "L, ",
              Fault::far, R"(L);
    flags->launch = launch;
    flags->over = 1;
  }
  return (ulong)count > capacity || get_global_id(0))",
              kernel.sees_groups ? " - get_local_id(0)" : "", R"( >= (ulong)count;
}
)");
}

}  // namespace

BuildRequest request_for_pieces(const BuildRequest& request, const CompiledKernel& kernel) {
  Insertions insertions;
  std::string& body = insertions[kernel.text.body];
  for (std::size_t index = 0; index < kernel.signature.parameters.size(); ++index) {
    const Parameter& parameter = kernel.signature.parameters[index];
    if (parameter.kind != Parameter::Kind::buffer) {
      continue;
    }
    const std::string given = "__ceria_given_" + parameter.name;
    insertions[kernel.text.parameters_end] += text(", __ceria_bytes __ceria_before_", index);
    if (!parameter.name.empty()) {
      insertions[kernel.text.names.at(index)] = "__ceria_given_";
      body += text(" __typeof__(", given, ") ", parameter.name, " = (__typeof__(", given,
                   "))((__ceria_address)", given, " - __ceria_before_", index, "); ");
    }
  }
  return with_insertions(request, insertions, std::string(kernel.sees_groups ? whole_groups : ""));
}

BuildRequest request_for_late(const BuildRequest& request, const CompiledKernel& kernel,
                              const LateForm& form) {
  if (kernel.text.body == 0 || kernel.language != Api::opencl ||
      kernel.signature.parameters.empty()) {
    throw Error(ErrorCode::unsupported, kernel.signature.name + " has no such form");
  }
  Insertions insertions;
  std::string& body = insertions[kernel.text.body];
  std::string added;
  std::string before = late_helpers(kernel);
  body += form.gated ? " if (__ceria_is_over(__ceria_state)) return;" : "";
  for (const auto [index, scalar] : form.values) {
    const Parameter& parameter = kernel.signature.parameters[index];
    const std::string type = scalar != Scalar::none ? name_of(scalar) : parameter.type_name;
    added += text(", __global const ", type, "* __ceria_value_", index);
    if (!parameter.name.empty()) {
      insertions[kernel.text.names.at(index)] = "__ceria_given_";
      body += text(" __typeof__(__ceria_given_", parameter.name, ") ", parameter.name,
                   " = *__ceria_value_", index, ";");
    }
  }
  if (form.count != Scalar::none) {
    added += text(", __global const ", name_of(form.count),
                  "* __ceria_count, __ceria_bytes __ceria_capacity, unsigned __ceria_launch");
    body +=
        " if (__ceria_is_past(*__ceria_count, __ceria_capacity, __ceria_launch, __ceria_state)) "
        "return;";
    before +=
        kernel.sees_groups ? "" : "#define __CERIA_SOME_RETURN__ 1\n";  // for <ceria/reduce.h>
  }
  added += form.gated || form.count != Scalar::none ? ", __ceria_alarm __ceria_state" : "";
  insertions[kernel.text.parameters_end] += added;
  return with_insertions(request, insertions, before);
}

}  // namespace ceria::detail
