#include "TaskManager/facts/verdict.hpp"

#include "TaskManager/facts/coverage.hpp"
#include "TaskManager/facts/knowledge.hpp"

#include <map>

namespace ceria::detail {
namespace {

/// Where one access goes, as far as that is known.
struct Reach {
  Reach(Knowledge& known, const Facts::Access& access) : offset(known.number(access.offset, true)) {
    if (const std::optional<Form> length = known.number(access.bytes, false)) {
      bytes = known.bounds(*length);
    }
    if (offset) {
      offsets = known.bounds(*offset);
    }
  }

  [[nodiscard]] bool is_within(Wide size) const {
    return bytes.high == 0 || (offsets.low >= 0 && offsets.high + bytes.high <= size);
  }
  [[nodiscard]] bool is_outside(Wide size) const {
    return bytes.low != 0 &&
           (offsets.high < 0 || std::max<Wide>(offsets.low, 0) + bytes.low > size);
  }

  std::optional<Form> offset;
  Bounds offsets = Bounds::of_type(64, true);
  Bounds bytes = Bounds::of_type(64, false);
};

std::uint64_t size_for(const Facts::Access& access, const Setting& setting) {
  const Setting::Size size = setting.sizes[access.array];
  return access.writes ? size.writable : size.readable;
}

/// Looks for a work-item that surely makes the access, at the corners where it goes farthest.
std::optional<Violation> find_violation(const Inquiry& inquiry, const Knowledge& known,
                                        std::uint32_t index, const Reach& reach) {
  const Facts::Access& access = inquiry.facts.accesses[index];
  for (const bool upwards : {true, false}) {
    Knowledge corner = known.box();
    for (const Atom atom : corner.free_atoms()) {
      const Bounds all = corner.bounds(atom);
      const bool falls = reach.offset && reach.offset->factor_of(atom) < 0;
      const Wide end = upwards != falls ? all.high : all.low;
      corner.set(atom, {end, end});
    }
    if (corner.truth(access.guard) != true) {
      continue;
    }
    if (const Reach there(corner, access); there.is_outside(size_for(access, inquiry.setting))) {
      Violation violation{index, std::nullopt, std::array<std::uint64_t, 3>{}};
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

void add_band(const Inquiry& inquiry, const Knowledge& known, std::uint32_t index,
              const Reach& reach, std::vector<Band>& bands) {
  const Facts::Access& access = inquiry.facts.accesses[index];
  const Bounds touched = Bounds{reach.offsets.low, reach.offsets.high + reach.bytes.high}.common(
      {0, inquiry.setting.sizes[access.array].readable});
  if (touched.width() <= 0 || reach.bytes.high == 0) {
    return;
  }
  Drift drift = reach.offset ? known.drift(*reach.offset) : Drift{};
  drift.rest.high += reach.bytes.high;
  if (drift.slope == 0 || drift.rest.largest() >= power_of_two(61) ||
      magnitude(drift.slope) * inquiry.setting.range.at(inquiry.setting.dimensions - 1) >=
          power_of_two(61)) {
    drift = {0, touched};
  }
  const auto narrow = [](Wide number) { return static_cast<std::int64_t>(number); };
  bands.push_back(
      {narrow(drift.slope), narrow(drift.rest.low), narrow(drift.rest.high), narrow(touched.low),
       narrow(touched.high), static_cast<std::uint64_t>(known.indices().low),
       static_cast<std::uint64_t>(known.indices().high + 1), index, access.reads, access.writes});
}

}  // namespace

Verdict judge(const Facts& facts, const Setting& setting) {
  Inquiry inquiry{facts, setting};
  Verdict verdict;
  verdict.uses.resize(facts.arrays.size());
  std::map<TermId, std::vector<std::uint32_t>> by_guard;
  for (std::uint32_t index = 0; index < facts.accesses.size(); ++index) {
    by_guard[facts.accesses[index].guard].push_back(index);
  }
  for (const auto& [guard, accesses] : by_guard) {
    Knowledge known(inquiry);
    if (!known.assume(guard, true)) {
      continue;
    }
    for (const std::uint32_t index : accesses) {
      const Facts::Access& access = facts.accesses[index];
      const Reach reach(known, access);
      add_band(inquiry, known, index, reach, verdict.uses[access.array].bands);
      if (reach.is_within(size_for(access, setting))) {
        continue;
      }
      if (const Checks needed = access.indirect ? Checks::indirect : Checks::all;
          needed > verdict.checks) {
        verdict.checks = needed;
        verdict.unproved = index;
      }
      if (!verdict.violation) {
        verdict.violation = find_violation(inquiry, known, index, reach);
      }
    }
  }
  for (std::uint32_t array = 0; array < facts.arrays.size(); ++array) {
    Verdict::Use& use = verdict.uses[array];
    const auto size = static_cast<std::int64_t>(setting.sizes[array].readable);
    if (!facts.untraced.empty()) {
      use.bands = {
          {0, 0, size, 0, size, 0, setting.range.at(setting.dimensions - 1), 0, true, true}};
    }
    use.overwritten = !use.bands.empty() && std::ranges::none_of(use.bands, &Band::reads) &&
                      is_covered(inquiry, array);
  }
  return verdict;
}

}  // namespace ceria::detail
