#include "TaskManager/kernel/piece_source.hpp"

#include "TaskManager/base/text.hpp"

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

}  // namespace

// Nothing that is inserted has a line end, so the driver's messages keep their lines.
BuildRequest request_for_pieces(const BuildRequest& request, const CompiledKernel& kernel) {
  std::map<std::uint64_t, std::string> insertions;  // by their distance from the end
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
  auto source = std::make_shared<Source>(*request.source);
  for (const auto& [distance, insertion] : insertions) {
    source->text.insert(request.source->text.size() - distance, insertion);
  }
  BuildRequest changed = request;
  changed.source = std::move(source);
  changed.defines = text(own_types, kernel.sees_groups ? whole_groups : "", request.defines);
  return changed;
}

}  // namespace ceria::detail
