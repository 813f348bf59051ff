#include "examples/columns/tallies.hpp"

#include <algorithm>

namespace columns {
namespace {

constexpr std::size_t cell_words = 3;

Int cell_value(std::span<const std::uint32_t> cell) {
  return Int{cell[2]} << 64U | Int{cell[1]} << 32U | cell[0];
}

/// The sum or extreme of the values whose offsets a tally holds.
Int value_of(const Plan& plan, const Tally& tally, std::size_t index) {
  const Plan::Total& total = plan.totals[index];
  const Int bases = total.fold == Fold::sum ? tally.count : 1;
  return bases * total.product.extent().least + tally.values[index];
}

}  // namespace

Tally::Tally(const Plan& plan) {
  for (const Plan::Total& total : plan.totals) {
    const Bounds extent = total.product.extent();
    values.push_back(total.fold == Fold::min ? extent.most - extent.least : 0);
  }
}

void Tally::merge(const Plan& plan, const Tally& other) {
  row = std::min(row, other.row);
  count += other.count;
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = combine(plan.totals[i].fold, values[i], other.values[i]);
  }
}

void Groups::merge(const Groups& other) {
  for (const auto& [key, tally] : other.tallies_) {
    (*this)[key].merge(plan_, tally);
  }
}

std::vector<Result::Group> Groups::in_order() const {
  std::vector<Result::Group> groups;
  for (const auto& [key, tally] : tallies_) {
    Result::Group& group = groups.emplace_back(Result::Group{{}, tally.row, tally.count, {}});
    for (std::size_t i = 0; i < plan_.keys.size(); ++i) {
      group.key.push_back(plan_.column(plan_.keys[i].input).extent().least + key[i]);
    }
    for (std::size_t i = 0; i < plan_.totals.size(); ++i) {
      group.values.push_back(value_of(plan_, tally, i));
    }
  }
  std::sort(groups.begin(), groups.end(), [](auto& a, auto& b) { return a.key < b.key; });
  return groups;
}

Slots::Slots(const Plan& plan)
    : plan_(plan), sure_(plan.slots(), {Tally(plan), Tally(plan)}), doubtful_(sure_) {}

std::size_t Slots::line_at(Kind kind, std::size_t line) const {
  const std::size_t earlier = kind == Kind::sure ? 0 : 1 + plan_.totals.size();
  return (earlier + line) * plan_.slots() * 2 * cell_words;
}

void Slots::add(std::span<const std::uint32_t> table) {
  for (const Kind kind : {Kind::sure, Kind::doubtful}) {
    for (std::size_t slot = 0; slot < plan_.slots(); ++slot) {
      const auto cell = [&](std::size_t line, std::size_t half) {
        return cell_value(table.subspan(line_at(kind, line) + (2 * slot + half) * cell_words));
      };
      if (cell(0, 0) == 0) {
        continue;
      }
      Pair& pair = (kind == Kind::sure ? sure_ : doubtful_)[slot];
      for (const std::size_t half : {0, 1}) {
        Tally tally(plan_);
        tally.count = static_cast<std::uint64_t>(cell(0, 0));
        tally.row = ~static_cast<Row>(cell(0, 1));
        for (std::size_t i = 0; i < plan_.totals.size(); ++i) {
          const Plan::Total& total = plan_.totals[i];
          const Int held = cell(1 + i, half);
          const Int value = total.fold == Fold::min ? Int{~static_cast<std::uint32_t>(held)} : held;
          tally.values[i] = value << total.dropped_bits | half * low_mask(total.dropped_bits);
        }
        (half == 0 ? pair.low : pair.high).merge(plan_, tally);
      }
    }
  }
}

/// The least offsets of the keys that share a slot.
GroupKey Slots::key_of(std::size_t slot) const {
  GroupKey key{};
  for (std::size_t i = plan_.keys.size(); i-- > 0; slot >>= plan_.keys[i].slot_bits) {
    key[i] = (slot & low_mask(plan_.keys[i].slot_bits)) << plan_.keys[i].dropped_bits;
  }
  return key;
}

Bounds Slots::bounds_of(std::size_t slot, std::size_t total) const {
  const auto values = [&](const Pair& pair) {
    return Bounds{value_of(plan_, pair.low, total), value_of(plan_, pair.high, total)};
  };
  const Bounds sure = values(sure_[slot]);
  const Bounds doubtful = values(doubtful_[slot]);
  const Bounds extent = plan_.totals[total].product.extent();
  switch (plan_.totals[total].fold) {
    case Fold::min:
      return {std::min(sure.least, doubtful.least), sure.most};
    case Fold::max:
      return {sure.least, std::min(std::max(sure.most, doubtful.most), extent.most)};
    case Fold::sum:
      break;
  }
  // Any of the doubtful rows may count, such as only those below zero or only those above.
  const Int count = doubtful_[slot].low.count;
  const Int floor = count * std::min<Int>(extent.least, 0);
  const Int ceiling = count * std::max<Int>(extent.most, 0);
  return {sure.least + std::max(floor, doubtful.least - ceiling),
          sure.most + std::min(ceiling, doubtful.most - floor)};
}

std::vector<Estimate::Group> Slots::in_order() const {
  std::vector<Estimate::Group> groups;
  for (std::size_t slot = 0; slot < plan_.slots(); ++slot) {
    const Tally& sure = sure_[slot].low;
    const Tally& doubtful = doubtful_[slot].low;
    if (sure.count + doubtful.count == 0) {
      continue;
    }
    Estimate::Group& group = groups.emplace_back();
    group.row = std::min(sure.row, doubtful.row);
    group.count = {sure.count, sure.count + doubtful.count};
    const GroupKey key = key_of(slot);
    for (std::size_t i = 0; i < plan_.keys.size(); ++i) {
      const Bounds extent = plan_.column(plan_.keys[i].input).extent();
      const Int least = extent.least + key[i];
      group.key.push_back(
          {least, std::min(least + low_mask(plan_.keys[i].dropped_bits), extent.most)});
    }
    for (std::size_t i = 0; i < plan_.totals.size(); ++i) {
      group.values.push_back(bounds_of(slot, i));
    }
  }
  return groups;
}

Groups Slots::settled() const {
  Groups groups(plan_);
  for (std::size_t slot = 0; slot < plan_.slots(); ++slot) {
    if (sure_[slot].low.count > 0) {
      groups[key_of(slot)] = sure_[slot].low;
    }
  }
  return groups;
}

}  // namespace columns
