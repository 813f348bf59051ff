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

/// Its plain reads, or its plain writes, each at the first turn of its loops. One outside the range
/// has none.
std::vector<Touch> touches_of(Inquiry& inquiry, const WorkItem& item, bool writes) {
  Knowledge known(inquiry);
  for (std::size_t dimension = 0; dimension < item.size(); ++dimension) {
    const Bounds id{item.at(dimension), item.at(dimension)};
    if (!known.bounds(Knowledge::id_atom(dimension)).contains(id)) {
      return {};
    }
    known.set(Knowledge::id_atom(dimension), id);
  }
  for (TermId term = 0; term < inquiry.facts.terms.size(); ++term) {
    if (inquiry.facts.terms[term].op == Term::Op::turn) {
      known.set(Knowledge::atom_of(term, false), {0, 0});
    }
  }
  std::vector<Touch> touches;
  for (std::uint32_t index = 0; index < inquiry.facts.accesses.size(); ++index) {
    const Facts::Access& access = inquiry.facts.accesses[index];
    if (access.writes != writes || access.reads == writes || known.truth(access.guard) != true) {
      continue;
    }
    if (const Reach reach(known, access); reach.offsets.is_single() && reach.bytes.low != 0) {
      touches.push_back({index, {reach.offsets.low, reach.offsets.low + reach.bytes.low - 1}});
    }
  }
  return touches;
}

WorkItem at_thirds(const Setting& setting, int thirds) {
  WorkItem item{};
  std::ranges::transform(setting.range, item.begin(),
                         [&](std::uint64_t extent) { return Wide{extent} * thirds / 3; });
  return item;
}

WorkItem moved(WorkItem item, std::size_t dimension, int step) {
  item.at(dimension) += step;
  return item;
}

/// `reads` are those of `item`. A read that is wider than the write may be for another field.
std::vector<Race> races_between(Inquiry& inquiry, const WorkItem& item,
                                const std::vector<Touch>& reads, const WorkItem& neighbour) {
  const auto array_of = [&](const Touch& touch) {
    return inquiry.facts.accesses[touch.access].array;
  };
  const auto is_total = [&](const Touch& write) {
    return std::ranges::any_of(touches_of(inquiry, item, true), [&](const Touch& own) {
      return own.access == write.access && own.bytes.contains(write.bytes);
    });
  };
  std::vector<Race> races;
  for (const Touch& write : touches_of(inquiry, neighbour, true)) {
    for (const Touch& read : reads) {
      if (write.bytes.contains(read.bytes) &&
          (array_of(read) != array_of(write) || is_total(write))) {
        races.push_back({read.access, write.access});
      }
    }
  }
  return races;
}

}  // namespace

std::vector<Race> find_races(const Facts& facts, const Setting& setting) {
  if (facts.talks || facts.has_barrier) {
    return {};
  }
  Inquiry inquiry{facts, setting};
  const WorkItem first = at_thirds(setting, 2);
  const std::vector<Touch> reads = touches_of(inquiry, first, false);
  std::vector<Race> all;
  for (std::size_t dimension = 0; dimension < setting.dimensions; ++dimension) {
    for (const int step : {-1, 1}) {
      std::vector<Race> races = races_between(inquiry, first, reads, moved(first, dimension, step));
      for (const WorkItem& item : {at_thirds(setting, 1), moved(first, dimension, -step)}) {
        if (!races.empty()) {
          const std::vector<Race> there = races_between(
              inquiry, item, touches_of(inquiry, item, false), moved(item, dimension, step));
          std::erase_if(races, [&](Race race) { return std::ranges::count(there, race) == 0; });
        }
      }
      all.insert(all.end(), races.begin(), races.end());
    }
  }
  return all;
}

}  // namespace ceria::detail
