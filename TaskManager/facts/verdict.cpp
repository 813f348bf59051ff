#include "TaskManager/facts/verdict.hpp"

#include "TaskManager/facts/band_finder.hpp"
#include "TaskManager/facts/coverage.hpp"

#include <map>

namespace ceria::detail {
namespace {

std::uint64_t size_for(const Facts::Access& access, const Setting& setting) {
  const Setting::Size size = setting.sizes[access.array];
  return access.writes ? size.writable : size.readable;
}

bool is_one_item(const Knowledge& known) {
  return std::ranges::all_of(std::array{0, 1, 2}, [&](std::size_t dimension) {
    return known.bounds(Knowledge::id_atom(dimension)).is_single();
  });
}

/// An access that is not proved, and a box around those who may make it.
struct Suspect {
  std::uint32_t access;
  Knowledge box;
  Form offset;
};

/// One work-item at one turn, which surely passes the guard and goes about as far as any does.
std::optional<Knowledge> find_corner(const Suspect& suspect, TermId guard, bool upwards) {
  Knowledge corner = suspect.box;
  std::vector<Atom> atoms = corner.free_atoms();
  std::ranges::sort(atoms, std::greater(), [&](Atom atom) {
    return std::pair(magnitude(suspect.offset.factor_of(atom)), atom);
  });
  for (const Atom atom : atoms) {
    // Each choice may leave less room for the next.
    Knowledge left = corner;
    if (!left.bounds(atom).is_single() && !left.assume(guard, true)) {
      return std::nullopt;
    }
    const Bounds all = left.bounds(atom);
    const Wide end = upwards != (suspect.offset.factor_of(atom) < 0) ? all.high : all.low;
    corner.set(atom, {end, end});
  }
  return corner.truth(guard) == true ? std::optional(corner) : std::nullopt;
}

std::optional<Violation> find_violation(const Inquiry& inquiry, const Suspect& suspect) {
  const Facts::Access& access = inquiry.facts.accesses[suspect.access];
  for (const bool upwards : {true, false}) {
    std::optional<Knowledge> found = find_corner(suspect, access.guard, upwards);
    if (!found) {
      continue;
    }
    Knowledge& corner = *found;
    if (const Reach there(corner, access); there.is_outside(size_for(access, inquiry.setting))) {
      Violation violation{suspect.access, std::nullopt, std::array<std::uint64_t, 3>{}};
      if (there.offsets.is_single()) {
        violation.offset = static_cast<std::int64_t>(there.offsets.low);
      }
      for (std::size_t dimension = 0; dimension < 3; ++dimension) {
        violation.work_item->at(dimension) =
            static_cast<std::uint64_t>(corner.bounds(Knowledge::id_atom(dimension)).low);
      }
      return violation;
    }
  }
  return std::nullopt;
}

}  // namespace

Verdict judge(const Facts& facts, const Setting& setting) {
  Inquiry inquiry{facts, setting};
  Verdict verdict;
  verdict.steps = inquiry.steps;
  verdict.uses.resize(facts.arrays.size());
  std::map<TermId, std::vector<std::uint32_t>> by_guard;
  for (std::uint32_t index = 0; index < facts.accesses.size(); ++index) {
    by_guard[facts.accesses[index].guard].push_back(index);
  }
  std::vector<Suspect> suspects;
  bool may_race = setting.has_twins;
  for (const auto& [guard, accesses] : by_guard) {
    Knowledge known(inquiry);
    if (!known.assume(guard, true)) {
      continue;
    }
    for (const std::uint32_t index : accesses) {
      const Facts::Access& access = facts.accesses[index];
      const Reach reach(known, access);
      add_bands(inquiry, known, index, reach, verdict.uses[access.array].bands);
      may_race |= access.writes && reach.offsets.is_single() && facts.arrays[access.array].read &&
                  !is_one_item(known);
      if (reach.is_within(size_for(access, setting))) {
        continue;
      }
      verdict.checks = std::max(verdict.checks, access.indirect ? Checks::indirect : Checks::all);
      suspects.push_back({index, known.box(), reach.offset.value_or(Form())});
    }
  }
  for (std::uint32_t array = 0; array < facts.arrays.size(); ++array) {
    Verdict::Use& use = verdict.uses[array];
    const auto size = static_cast<std::int64_t>(setting.sizes[array].readable);
    if (!facts.untraced.empty()) {
      use.bands = {{0, 0, size, 0, size, 0, setting.indices(), 0, true, true}};
    }
    use.overwritten = setting.sizes[array].writable >= setting.sizes[array].readable &&
                      !use.bands.empty() && std::ranges::none_of(use.bands, &Band::reads) &&
                      is_covered(inquiry, array);
  }
  // This comes last, so that it takes no steps from a proof.
  for (std::size_t next = 0; next < suspects.size() && !verdict.violation; ++next) {
    verdict.violation = find_violation(inquiry, suspects[next]);
  }
  if (may_race && !setting.in_detail) {
    verdict.races = find_races(facts, setting);
  }
  verdict.steps -= inquiry.steps;
  return verdict;
}

}  // namespace ceria::detail
