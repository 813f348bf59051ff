#include "TaskManager/facts/races.hpp"

#include "TaskManager/facts/reach.hpp"

#include <algorithm>

namespace ceria::detail {
namespace {

using WorkItem = std::array<Wide, 3>;

/// Bytes that one work-item surely touches.
struct Touch {
  std::uint32_t access;
  Bounds bytes;
};

/// Its plain reads, or its plain writes, each at the first turn of its loops.
std::vector<Touch> touches_of(Inquiry& inquiry, const WorkItem& item, bool writes) {
  std::vector<Touch> touches;
  for (std::uint32_t index = 0; index < inquiry.facts.accesses.size(); ++index) {
    const Facts::Access& access = inquiry.facts.accesses[index];
    if (access.writes != writes || access.reads == writes) {
      continue;
    }
    Knowledge known(inquiry);
    for (TermId term = 0; term < inquiry.facts.terms.size(); ++term) {
      if (inquiry.facts.terms[term].op == Term::Op::turn) {
        known.set(Knowledge::atom_of(term, false), {0, 0});
      }
    }
    for (std::size_t dimension = 0; dimension < item.size(); ++dimension) {
      known.set(Knowledge::id_atom(dimension), {item.at(dimension), item.at(dimension)});
    }
    if (known.truth(access.guard) != true) {
      continue;
    }
    if (const Reach reach(known, access); reach.offsets.is_single() && reach.bytes.low != 0) {
      touches.push_back({index, {reach.offsets.low, reach.offsets.low + reach.bytes.low - 1}});
    }
  }
  return touches;
}

/// Between the work-item at so many thirds of the range, and the one a `step` further along
/// `dimension`.
std::vector<Race> races_at(Inquiry& inquiry, int thirds, std::size_t dimension, int step) {
  WorkItem item{};
  std::ranges::transform(inquiry.setting.range, item.begin(),
                         [&](std::uint64_t extent) { return Wide{extent} * thirds / 3; });
  WorkItem neighbour = item;
  const Wide place = neighbour.at(dimension) += step;
  if (place < 0 || place >= inquiry.setting.range.at(dimension)) {
    return {};
  }
  const std::vector<Touch> writes = touches_of(inquiry, neighbour, true);
  if (writes.empty()) {
    return {};
  }
  const auto meet = [](const Touch& one, const Touch& other) {
    return !one.bytes.common(other.bytes).empty();
  };
  const auto array_of = [&](const Touch& touch) {
    return inquiry.facts.accesses[touch.access].array;
  };
  const std::vector<Touch> reads = touches_of(inquiry, item, false);
  const std::vector<Touch> own_writes = touches_of(inquiry, item, true);
  std::vector<Race> races;
  for (const Touch& write : writes) {
    const bool is_total = std::ranges::any_of(own_writes, [&](const Touch& own) {
      return own.access == write.access && meet(own, write);
    });
    for (const Touch& read : reads) {
      if (meet(read, write) && (is_total || array_of(read) != array_of(write))) {
        races.push_back({read.access, write.access});
      }
    }
  }
  return races;
}

}  // namespace

std::vector<Race> find_races(const Facts& facts, const Setting& setting) {
  std::vector<Race> races;
  if (facts.talks || facts.has_barrier) {
    return races;
  }
  Inquiry inquiry{facts, setting};
  for (std::size_t dimension = 0; dimension < setting.dimensions; ++dimension) {
    for (const int step : {-1, 1}) {
      const std::vector<Race> there = races_at(inquiry, 2, dimension, step);
      if (there.empty()) {
        continue;
      }
      std::ranges::copy_if(
          races_at(inquiry, 1, dimension, step), std::back_inserter(races),
          [&](const Race& race) { return std::ranges::find(there, race) != there.end(); });
    }
  }
  return races;
}

}  // namespace ceria::detail
