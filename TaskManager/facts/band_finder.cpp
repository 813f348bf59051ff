#include "TaskManager/facts/band_finder.hpp"

#include <functional>

namespace ceria::detail {
namespace {

/// Each piece sorts an array's bands, which must stay cheap beside the piece itself.
constexpr std::size_t most_bands = 4096;

class BandFinder {
 public:
  BandFinder(Inquiry& inquiry, std::uint32_t index, std::vector<Band>& bands)
      : inquiry_(inquiry), index_(index), access_(inquiry.facts.accesses[index]), bands_(bands) {}

  /// One band, or in detail one for each plane.
  void add(const Knowledge& known, const Reach& reach) {
    const Form::Part* plane = inquiry_.setting.in_detail ? plane_of(known, reach) : nullptr;
    if (plane == nullptr) {
      add_one(known, reach);
      return;
    }
    const Form rest = *reach.offset->plus(Form::of_atom(plane->atom), -plane->factor);
    const Bounds planes = known.bounds(plane->atom);
    for (Wide number = planes.low; number <= planes.high; ++number) {
      Reach one = reach;
      one.offset = rest;
      one.offset->constant += number * plane->factor;
      one.offsets = reach.offsets.common(known.bounds(*one.offset));
      add(known, one);
    }
  }

  /// An access that wraps around has the whole array for its band, but only because of the indices
  /// on both sides of one place. So this halves the indices while only one half is as bad.
  void narrow_down(std::size_t first) {
    const Wide wide = bands_.size() == first + 1 ? (bands_[first].high - bands_[first].low) / 2 : 0;
    const auto is_wide = [&](const Band& band) {
      return wide != 0 && band.end - band.first > wide && band.end_index - band.first_index > 1;
    };
    while (bands_.size() > first && is_wide(bands_.back())) {
      const Band whole = bands_.back();
      const std::uint64_t middle = whole.first_index + (whole.end_index - whole.first_index) / 2;
      std::vector<Band> halves;
      BandFinder finder(inquiry_, index_, halves);
      finder.add_for(whole.first_index, middle);
      finder.add_for(middle, whole.end_index);
      if (std::ranges::count_if(halves, is_wide) > 1) {
        return;
      }
      std::partition(halves.begin(), halves.end(), std::not_fn(is_wide));
      bands_.pop_back();
      bands_.insert(bands_.end(), halves.begin(), halves.end());
    }
  }

 private:
  void add_for(std::uint64_t first, std::uint64_t end) {
    Knowledge known(inquiry_);
    const Atom id = Knowledge::id_atom(inquiry_.setting.dimensions - 1);
    const Wide step = inquiry_.setting.step;
    known.set(id, known.bounds(id).common({first * step, end * step - 1}));
    if (known.assume(access_.guard, true)) {
      add(known, Reach(known, access_));
    }
  }

  /// The part of the offset that chooses among planes, within each of which the index moves it.
  [[nodiscard]] const Form::Part* plane_of(const Knowledge& known, const Reach& reach) const {
    if (!reach.offset || reach.offset->is_constant()) {
      return nullptr;
    }
    const Form::Part* widest = std::ranges::max_element(
        reach.offset->parts, {}, [](Form::Part part) { return magnitude(part.factor); });
    const std::optional<Form> rest =
        reach.offset->plus(Form::of_atom(widest->atom), -widest->factor);
    const Bounds planes = known.bounds(widest->atom);
    return rest && known.drift(Form::of_atom(widest->atom)).slope == 0 &&
                   known.drift(*rest).slope != 0 &&
                   known.bounds(*rest).width() + reach.bytes.high <= magnitude(widest->factor) &&
                   planes.width() + bands_.size() < most_bands
               ? widest
               : nullptr;
  }

  void add_one(const Knowledge& known, const Reach& reach) {
    const Setting& setting = inquiry_.setting;
    const Bounds touched = Bounds{reach.offsets.low, reach.offsets.high + reach.bytes.high}.common(
        {0, setting.sizes[access_.array].readable});
    if (reach.offsets.empty() || touched.width() <= 0 || reach.bytes.high == 0) {
      return;
    }
    Drift drift = reach.offset ? known.drift(*reach.offset) : Drift{};
    drift.rest.high += reach.bytes.high;
    if (drift.slope == 0 || drift.rest.largest() >= power_of_two(61) ||
        magnitude(drift.slope) * setting.range.at(setting.dimensions - 1) >= power_of_two(61)) {
      drift = {0, touched};
    }
    const auto narrow = [](Wide number) { return static_cast<std::int64_t>(number); };
    bands_.push_back({narrow(drift.slope), narrow(drift.rest.low), narrow(drift.rest.high),
                      narrow(touched.low), narrow(touched.high),
                      static_cast<std::uint64_t>(known.indices().low),
                      static_cast<std::uint64_t>(known.indices().high + 1), index_, access_.reads,
                      access_.writes});
  }

  Inquiry& inquiry_;
  const std::uint32_t index_;
  const Facts::Access& access_;
  std::vector<Band>& bands_;
};

}  // namespace

void add_bands(Inquiry& inquiry, const Knowledge& known, std::uint32_t access, const Reach& reach,
               std::vector<Band>& bands) {
  const std::size_t first = bands.size();
  BandFinder finder(inquiry, access, bands);
  finder.add(known, reach);
  if (inquiry.setting.in_detail) {
    finder.narrow_down(first);
  }
}

}  // namespace ceria::detail
