#include "TaskManager/facts/coverage.hpp"

#include <map>

namespace ceria::detail {
namespace {

/// Bytes that are surely written: `length` from `first`, repeated along each of some axes.
struct Lattice {
  struct Axis {
    Wide stride;
    Wide count;
    friend auto operator<=>(const Axis&, const Axis&) = default;
  };

  std::vector<Axis> axes;  ///< the narrowest stride first
  Wide first = 0;
  Wide length = 0;

  /// Takes into `length` the axes whose repeats leave no gap.
  void close_up() {
    while (!axes.empty() && axes.front().stride <= length) {
      length += axes.front().stride * (axes.front().count - 1);
      axes.erase(axes.begin());
    }
  }
};

/// The least box around the work-items and turns of `start` that may pass one of the guards.
std::optional<Knowledge> box_around(const Knowledge& start, const std::vector<TermId>& guards) {
  std::optional<Knowledge> box;
  for (const TermId guard : guards) {
    Knowledge known = start;
    if (!known.assume(guard, true)) {
      continue;
    }
    if (!box) {
      box = known.box();
    }
    const std::vector<Atom> had = box->free_atoms();
    for (const Atom atom : known.free_atoms()) {
      const bool both = std::ranges::count(had, atom) != 0;
      box->set(atom, known.bounds(atom).hull(both ? box->bounds(atom) : known.bounds(atom)));
    }
  }
  return box;
}

/// What the stores to one place write, if all in the box pass one of their `guards`.
std::optional<Lattice> written_by(std::optional<Knowledge> box, const Facts::Access& store,
                                  const std::vector<TermId>& guards) {
  if (!box) {
    return std::nullopt;
  }
  const std::optional<Form> offset = box->number(store.offset, true);
  const std::optional<Form> bytes = box->number(store.bytes, false);
  if (!offset || !bytes) {
    return std::nullopt;
  }
  Lattice lattice{{}, box->bounds(*offset).low, box->bounds(*bytes).low};
  for (const auto& [atom, factor] : offset->parts) {
    if (!box->is_free(atom)) {
      return std::nullopt;
    }
    lattice.axes.push_back({magnitude(factor), box->bounds(atom).width() + 1});
  }
  // The box now has every turn that the offset counts, so the guards are tried at those.
  Knowledge unguarded = *box;
  if (std::ranges::all_of(guards, [&](TermId guard) { return unguarded.assume(guard, false); })) {
    return std::nullopt;
  }
  std::ranges::sort(lattice.axes);
  return lattice;
}

void add_lattices(Inquiry& inquiry, const Facts::Access& store, const std::vector<TermId>& guards,
                  std::vector<Lattice>& lattices) {
  const auto add = [&](const std::optional<Knowledge>& box) {
    const std::optional<Lattice> lattice = written_by(box, store, guards);
    if (lattice) {
      lattices.push_back(*lattice);
    }
    return lattice.has_value();
  };
  const std::optional<Knowledge> whole = box_around(Knowledge(inquiry), guards);
  if (!whole || add(whole)) {
    return;
  }
  // Fewer may take a loop's last turn, as when they stride over the grid, or fill the last row.
  for (const Atom atom : whole->free_atoms()) {
    const Bounds all = whole->bounds(atom);
    if (all.is_single()) {
      continue;
    }
    for (const Bounds part : {Bounds{all.low, all.high - 1}, Bounds{all.high, all.high}}) {
      Knowledge start = *whole;
      start.set(atom, part);
      add(box_around(start, guards));
    }
  }
}

/// Joins those that lie side by side, as the fields of a struct do, until nothing changes.
void join(std::vector<Lattice>& lattices) {
  for (std::size_t before = 0; before != lattices.size();) {
    before = lattices.size();
    std::ranges::for_each(lattices, &Lattice::close_up);
    std::ranges::sort(lattices, {}, [](const Lattice& l) { return std::tie(l.axes, l.first); });
    std::vector<Lattice> joined;
    for (const Lattice& next : lattices) {
      Lattice* last = joined.empty() ? nullptr : &joined.back();
      if (last != nullptr && last->axes == next.axes && next.first <= last->first + last->length) {
        last->length = std::max(last->length, next.first + next.length - last->first);
      } else {
        joined.push_back(next);
      }
    }
    lattices = std::move(joined);
  }
}

}  // namespace

bool is_covered(Inquiry& inquiry, std::uint32_t array) {
  // The two sides of an `if` often store to the same place.
  std::map<std::pair<TermId, TermId>, std::pair<const Facts::Access*, std::vector<TermId>>> places;
  for (const Facts::Access& access : inquiry.facts.accesses) {
    if (access.array == array && access.writes) {
      auto& [store, guards] = places[{access.offset, access.bytes}];
      store = &access;
      guards.push_back(access.guard);
    }
  }
  std::vector<Lattice> lattices;
  for (const auto& [place, stores] : places) {
    add_lattices(inquiry, *stores.first, stores.second, lattices);
  }
  join(lattices);
  return std::ranges::any_of(lattices, [&](const Lattice& lattice) {
    return lattice.first <= 0 &&
           lattice.first + lattice.length >= inquiry.setting.sizes[array].readable;
  });
}

}  // namespace ceria::detail
