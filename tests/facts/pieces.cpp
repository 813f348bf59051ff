#include "tests/facts/pieces.hpp"

#include "TaskManager/facts/partition.hpp"

#include <algorithm>

namespace ceria::generated {
namespace {

/// `owners` counts the pieces that have each byte.
std::string check_piece(const Case& launch, std::size_t buffer, const detail::Partition& partition,
                        std::uint64_t begin, std::uint64_t end, std::vector<int>& owners) {
  const std::string name = "the piece from " + std::to_string(begin) + " to " +
                           std::to_string(end) + " of p" + std::to_string(buffer);
  std::vector<bool> has(owners.size());
  const auto stretches = partition.stretches(begin, end);
  for (const auto [first, last] : stretches) {
    for (std::size_t byte = first; byte < last; ++byte) {
      has.at(byte) = true;
      ++owners[byte];
    }
  }
  if (!stretches.empty() && std::cmp_greater(stretches.back().end - stretches.front().begin,
                                             partition.width(end - begin))) {
    return name + " is wider than foreseen";
  }
  for (const Touch& touch : launch.touches) {
    const std::uint64_t index = touch.item.at(launch.dimensions - 1);
    if (touch.buffer == buffer && touch.needed && begin <= index && index < end &&
        std::count(has.begin() + touch.offset, has.begin() + touch.offset + touch.bytes, false) !=
            0) {
      return name + " lacks the bytes at " + std::to_string(touch.offset);
    }
  }
  return "";
}

}  // namespace

std::optional<std::string> check_pieces(const Case& launch, const detail::Setting& setting,
                                        const detail::Verdict& verdict, Dice& dice) {
  const std::uint64_t extent = launch.range.at(launch.dimensions - 1);
  if (launch.out_of_bounds || launch.undefined || extent == setting.step) {
    return std::nullopt;
  }
  std::vector<std::uint64_t> cuts{0};
  for (std::uint64_t index = setting.step; index <= extent; index += setting.step) {
    if (index == extent || index == setting.step * (1 + launch.seed % 2) || dice.percent(30)) {
      cuts.push_back(index);
    }
  }
  for (std::size_t buffer = 0; buffer < launch.buffers.size(); ++buffer) {
    const detail::Verdict::Use& use = verdict.uses.at(buffer);
    const bool written = std::ranges::any_of(use.bands, &detail::Band::writes);
    const auto partition = detail::Partition::of_use(verdict, setting, buffer, written);
    if (!partition) {
      return std::nullopt;
    }
    std::vector<int> owners(launch.buffers[buffer].initial.size());
    for (std::size_t piece = 1; piece < cuts.size(); ++piece) {
      if (std::string wrong =
              check_piece(launch, buffer, *partition, cuts[piece - 1], cuts[piece], owners);
          !wrong.empty()) {
        return wrong;
      }
    }
    if (written && std::ranges::count(owners, 1) != std::ssize(owners)) {
      return "the pieces do not tile p" + std::to_string(buffer);
    }
  }
  return "";
}

}  // namespace ceria::generated
