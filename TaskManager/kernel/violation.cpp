#include "TaskManager/kernel/violation.hpp"

#include "TaskManager/base/text.hpp"
#include "TaskManager/facts/fault.hpp"
#include "TaskManager/facts/linear.hpp"

namespace ceria::detail {
namespace {

std::string work_item_text(const std::array<std::uint64_t, 3>& id, std::uint64_t dimensions) {
  std::vector<std::string> parts;
  for (std::size_t dimension = 0; dimension < dimensions; ++dimension) {
    parts.push_back(std::to_string(id.at(dimension)));
  }
  return text(" (work-item ", comma_list(parts), ")");
}

/// What is wrong with touching `array`, from the byte `offset` on if that is known.
std::string cause_text(const Facts::Array& array, bool is_buffer, Setting::Size size, bool writes,
                       std::optional<std::int64_t> offset) {
  if (writes && size.writable < size.readable) {
    return "the task may only read that buffer; pass it with inout() or out()";
  }
  const std::uint64_t count = size.readable / array.element;
  const bool starts_inside = offset && *offset >= 0 && std::cmp_less(*offset, size.readable);
  return text(starts_inside ? "that access runs past the end: " : "",
              is_buffer ? "that buffer has " : "that local array has ", count,
              count == 1 ? " element" : " elements");
}

}  // namespace

Error error_for(const Violation& violation, const CompiledKernel& kernel, const Setting& setting) {
  const Facts::Access& access = kernel.facts.accesses.at(violation.access);
  const Facts::Array& array = kernel.facts.arrays[access.array];
  const bool is_buffer =
      array.kind == Facts::Array::Kind::parameter &&
      kernel.signature.parameters[array.parameter].kind == Parameter::Kind::buffer;
  const bool is_group_open = setting.group[0] == 0 && kernel.signature.required_group[0] == 0;
  const std::string element =
      violation.offset
          ? text(array.name, "[",
                 static_cast<std::int64_t>(floor_divide(*violation.offset, array.element)), "]")
          : (violation.work_item ? "" : "far outside ") + array.name;
  return {ErrorCode::out_of_bounds,
          text(access.place, ": ", kernel.signature.name, access.writes ? " writes " : " reads ",
               element, ", but ",
               cause_text(array, is_buffer, setting.sizes[access.array], access.writes,
                          violation.offset),
               violation.work_item ? work_item_text(*violation.work_item, setting.dimensions) : "",
               !is_buffer && is_group_open ? "; the task gives no group_size" : "")};
}

Error error_for_fault(std::uint64_t code, const CompiledKernel& kernel, const Setting& setting) {
  const auto [access, offset] = Fault::decode(code);
  return error_for(
      {static_cast<std::uint32_t>(access),
       std::abs(offset) < Fault::far ? std::optional(offset) : std::nullopt, std::nullopt},
      kernel, setting);
}

}  // namespace ceria::detail
