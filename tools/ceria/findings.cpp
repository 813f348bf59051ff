#include "tools/ceria/findings.hpp"

#include "TaskManager/base/text.hpp"
#include "TaskManager/facts/partition.hpp"
#include "TaskManager/kernel/cuttable.hpp"

#include <numeric>

namespace ceria::tool {
namespace {

using detail::Facts;
using detail::Setting;
using detail::text;

constexpr std::uint64_t sample_extent = 64;
constexpr std::int64_t sample_bytes = std::int64_t{1} << 40;

unsigned dimensions_of(const Facts& facts) {
  std::int64_t last = 0;
  for (const detail::Term& term : facts.terms) {
    last = std::max(last, term.op == detail::Term::Op::global_id ? term.value : 0);
  }
  return static_cast<unsigned>(last + 1);
}

/// A range of a few groups each way, with `number` for every integer and buffers that are large
/// enough.
Setting sample_setting(const detail::CompiledKernel& kernel, std::uint64_t number) {
  Setting setting;
  setting.dimensions = dimensions_of(kernel.facts);
  for (std::size_t dimension = 0; dimension < 3; ++dimension) {
    const std::size_t required = kernel.signature.required_group.at(dimension);
    const bool is_used = dimension < setting.dimensions;
    setting.group.at(dimension) = required != 0 ? required : is_used ? 16 : 1;
    setting.range.at(dimension) =
        std::lcm(is_used ? sample_extent : 1, (is_used ? 4 : 1) * setting.group.at(dimension));
  }
  setting.step = setting.group.at(setting.dimensions - 1);
  setting.in_detail = true;
  for (std::size_t index = 0; index < kernel.facts.scalars.size(); ++index) {
    setting.scalars.push_back({number, 1});
  }
  for (std::size_t index = 0; index < kernel.facts.arrays.size(); ++index) {
    setting.sizes.push_back({sample_bytes, sample_bytes});
  }
  return setting;
}

std::string why_not_cut_in(const detail::CompiledKernel& kernel, const Setting& setting) {
  const detail::Verdict verdict = judge(kernel.facts, setting);
  bool is_parted = false;
  for (std::size_t index = 0; index < verdict.uses.size(); ++index) {
    const Facts::Array& array = kernel.facts.arrays[index];
    if (array.kind != Facts::Array::Kind::parameter ||
        kernel.signature.parameters[array.parameter].kind != detail::Parameter::Kind::buffer) {
      continue;
    }
    const auto partition = detail::Partition::of_use(verdict, setting, index, array.written);
    if (!partition) {
      return why_not_apart(kernel, verdict.uses[index], index);
    }
    is_parted |= !partition->bands.empty();
  }
  return is_parted ? "" : text(kernel.place, ": each piece would need all of its data");
}

}  // namespace

KernelFindings::KernelFindings(detail::Signature described, bool is_drivers,
                               const detail::CompiledKernel* read, const std::string& why_unread)
    : signature(std::move(described)), by_driver(is_drivers), has_facts(read != nullptr) {
  if (read == nullptr) {
    why_unchecked = why_not_cut = why_unread;
    return;
  }
  const Facts& facts = read->facts;
  for (const Facts::Array& array : facts.arrays) {
    if (array.read) {
      reads.push_back(array.name);
    }
    if (array.written) {
      writes.push_back(array.name);
    }
  }
  if (!facts.untraced.empty()) {
    why_unchecked = text(facts.untraced, ": a pointer there may lead anywhere");
  }
  why_not_cut = why_not_in_pieces(*read, by_driver, dimensions_of(facts));
  if (!why_not_cut.empty()) {
    return;
  }
  const std::uint64_t extent = sample_setting(*read, 0).range[0];
  // Only a task has the real values. An integer is mostly a length, or else a step or a small
  // count.
  for (const std::uint64_t number : {extent, extent * extent, std::uint64_t{1}}) {
    const Setting setting = sample_setting(*read, number);
    const std::string why = why_not_cut_in(*read, setting);
    if (why.empty()) {
      Range range;
      range.extent = setting.range;
      range.dimensions = static_cast<unsigned>(setting.dimensions);
      sample = text("a range of ", detail::range_text(range),
                    facts.scalars.empty() ? "" : text(", with ", number, " for each integer"),
                    !facts.assumes_group.empty() && signature.required_group[0] == 0
                        ? ", and a group_size"
                        : "");
      why_not_cut.clear();
      return;
    }
    why_not_cut = why_not_cut.empty() ? why : why_not_cut;
  }
}

}  // namespace ceria::tool
