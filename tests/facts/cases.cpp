// Launches that suit a kernel, with buffers of about the size that it needs.
#include "tests/facts/cases.hpp"

#include "tests/facts/author.hpp"

#include <algorithm>
#include <cstring>
#include <sstream>

namespace ceria::generated {
namespace {

void choose_scalars(const Tree& tree, Dice& dice, Case& launch) {
  std::int64_t items = 1;
  for (std::size_t index = 0; index < tree.scalars.size(); ++index) {
    const Tree::Role role = tree.scalars[index];
    std::int64_t value = role == Tree::Role::items ? items : dice.between(0, 4);
    if (role <= Tree::Role::depth) {
      const auto range = static_cast<int>(launch.range.at(index));
      value = dice.percent(60) ? range : std::max(range + dice.between(-3, 1), 1);
      items *= value;
    }
    const Integer type = tree.variables[index];
    value = role == Tree::Role::any || dice.percent(2) ? dice.awkward() : value;
    launch.scalars.push_back({type.bits / 8, type.is_signed, type.wrap(value)});
  }
}

/// Larger than any tame kernel needs.
Case::Buffer roomy_buffer(const Tree::Pointer& pointer, Dice& dice) {
  Case::Buffer buffer{pointer.element(), pointer.is_const, !pointer.is_const, {}, {}};
  buffer.initial.resize(1024 * pointer.element());
  const int low = dice.percent(90) ? 0 : -1;
  const int high = dice.between(1, 12);
  for (std::size_t offset = 0; offset < buffer.initial.size(); offset += 4) {
    const auto word =
        static_cast<std::uint32_t>(pointer.is_table ? dice.between(low, high) : dice.bits());
    std::memcpy(&buffer.initial[offset], &word, 4);
  }
  return buffer;
}

void shrink_buffers(Dice& dice, bool may_be_short, Case& launch) {
  std::vector<std::int64_t> ends(launch.buffers.size(), 1);
  for (const Touch& touch : launch.touches) {
    ends[touch.buffer] =
        std::max(ends[touch.buffer], touch.inside ? touch.offset + touch.bytes : 0);
  }
  const int mistaken = may_be_short && dice.percent(35) ? 40 : 0;
  for (std::size_t index = 0; index < ends.size(); ++index) {
    Case::Buffer& buffer = launch.buffers[index];
    const auto element = static_cast<std::int64_t>(buffer.element);
    const int spare = dice.percent(mistaken) ? -1 : dice.percent(75) ? 0 : dice.among({1, 1, 30});
    buffer.initial.resize(std::max<std::int64_t>((ends[index] + element - 1) / element + spare, 1) *
                          element);
    buffer.writable &= !dice.percent(mistaken / 8);
  }
}

std::optional<Case> make_launch(const Tree& tree, Dice& dice, bool apart) {
  Case launch;
  launch.dimensions = tree.dimensions;
  Extent group{1, 1, 1};
  for (unsigned d = 0; d < tree.dimensions; ++d) {
    launch.range.at(d) = dice.between(1, std::array{40, 9, 5}.at(tree.dimensions - 1));
    group.at(d) = dice.divisor_of(launch.range.at(d));
  }
  launch.group = tree.sees_groups ? std::optional(group) : std::nullopt;
  choose_scalars(tree, dice, launch);
  for (std::size_t index = 0; index < tree.buffers; ++index) {
    launch.buffers.push_back(roomy_buffer(tree.pointers[index], dice));
  }
  if (!interpret(tree, launch)) {
    return std::nullopt;
  }
  shrink_buffers(dice, !apart, launch);
  if (!interpret(tree, launch) ||
      (apart && (launch.out_of_bounds || launch.racy || launch.undefined ||
                 std::ranges::none_of(launch.touches, &Touch::writes)))) {
    return std::nullopt;
  }
  return launch;
}

}  // namespace

std::vector<Case> make_cases(std::uint64_t seed, const CaseOptions& options) {
  Dice dice(seed);
  std::vector<Case> cases;
  while (cases.empty()) {
    Tree tree = Author(dice, options).kernel();
    tree.name = "k" + std::to_string(seed);
    for (std::size_t tries = 0; tries < 2 * options.launches && cases.size() < options.launches;
         ++tries) {
      if (std::optional<Case> launch = make_launch(tree, dice, options.apart)) {
        launch->seed = seed;
        launch->is_cuda = options.is_cuda;
        launch->source = cases.empty() ? print(tree) : cases[0].source;
        launch->entry = tree.name;
        cases.push_back(std::move(*launch));
      }
    }
  }
  return cases;
}

std::string describe(const Case& launch) {
  std::ostringstream out;
  const auto write = [&](const Extent& extent) {
    out << extent[0] << " x " << extent[1] << " x " << extent[2];
  };
  out << "seed " << launch.seed << "\n" << launch.source << "range ";
  write(launch.range);
  if (launch.group) {
    out << " in groups of ";
    write(*launch.group);
  }
  for (std::size_t index = 0; index < launch.buffers.size(); ++index) {
    out << ", p" << index << " of " << launch.buffers[index].initial.size()
        << (launch.buffers[index].writable ? " bytes" : " constant bytes");
  }
  for (std::size_t index = 0; index < launch.scalars.size(); ++index) {
    out << ", v" << index << " = " << launch.scalars[index].value;
  }
  return out.str();
}

}  // namespace ceria::generated
