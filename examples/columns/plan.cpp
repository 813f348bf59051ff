#include "examples/columns/plan.hpp"

#include <algorithm>
#include <bit>
#include <stdexcept>
#include <string>

namespace columns {
namespace {

/// The extent of a product of values of these extents.
Bounds multiply_extents(Bounds left, Bounds right) {
  constexpr Int limit = Int{1} << 64U;
  Bounds product{limit, -limit};
  bool overflows = false;
  for (const Int a : {left.least, left.most}) {
    for (const Int b : {right.least, right.most}) {
      Int corner = 0;
      overflows |= __builtin_mul_overflow(a, b, &corner);
      product = {std::min(product.least, corner), std::max(product.most, corner)};
    }
  }
  if (overflows || product.least < -limit / 2 || product.most >= limit ||
      product.most - product.least >= limit) {
    throw std::invalid_argument("values from " + to_string(left.least) + " to " +
                                to_string(left.most) + " times values from " +
                                to_string(right.least) + " to " + to_string(right.most) +
                                " may not fit 64 bits");
  }
  return product;
}

void check_foreign_key(const Column& key, const Column& target) {
  if (key.size() > 0 && (key.extent().least < 0 || key.extent().most >= Int{target.size()})) {
    throw std::invalid_argument("a foreign key holds rows from " + to_string(key.extent().least) +
                                " to " + to_string(key.extent().most) + ", but its table has " +
                                std::to_string(target.size()) + " rows");
  }
  if (key.residual_bits() > 0) {
    throw std::invalid_argument("a foreign key needs all of its " +
                                std::to_string(key.bits() + key.residual_bits()) +
                                " bits in the approximation, not " + std::to_string(key.bits()));
  }
}

}  // namespace

Plan::Plan(const Query& query, bool on_device) : lists(query.list_rows || !query.project.empty()) {
  add_keys(query.group_by);
  for (const Aggregate& aggregate : query.aggregates) {
    Total total{aggregate.fold, make_product(aggregate.of)};
    const Bounds extent = total.product.extent();
    if (total.fold != Fold::sum) {
      total.dropped_bits =
          std::bit_width(static_cast<std::uint64_t>(extent.most - extent.least) >> 32U);
    }
    totals.push_back(total);
  }
  for (const Expression& expression : query.project) {
    projections.push_back(make_product(expression));
  }
  operands = inputs.size();

  const auto whole = [](const auto& part) { return part.dropped_bits == 0; };
  const auto exact = [](const Input& input) { return input.source.column.residual_bits() == 0; };
  settles = !lists && std::ranges::all_of(inputs, exact) && std::ranges::all_of(keys, whole) &&
            std::ranges::all_of(totals, whole);

  bool possible = true;
  for (const Between& range : query.where) {
    possible &= add_filter(range, on_device);
  }
  if (!length_) {
    throw std::invalid_argument("the query names no column");
  }
  if (query.where.empty()) {
    add_filter({column(0), column(0).extent().least, column(0).extent().most}, on_device);
  }
  rows = possible ? *length_ : 0;
}

void Plan::note_length(const Column& column) {
  if (length_ && *length_ != column.size()) {
    throw std::invalid_argument("the columns of a table differ in length: " +
                                std::to_string(*length_) + " and " + std::to_string(column.size()));
  }
  length_ = column.size();
}

std::size_t Plan::add_input(const Source& source) {
  const auto known = std::ranges::find(inputs, source, &Input::source);
  if (known != inputs.end()) {
    return known - inputs.begin();
  }
  Input input{source};
  if (source.key) {
    check_foreign_key(*source.key, source.column);
    input.index_array = 1 + add_input(*source.key);
    input.bias = static_cast<Row>(source.key->extent().least);
  } else {
    note_length(source.column);
  }
  inputs.push_back(input);
  return inputs.size() - 1;
}

Plan::Product Plan::make_product(const Expression& expression) {
  Product product;
  Bounds extent{1, 1};
  for (const auto& [source, constant, sign] : expression.factors) {
    const Int first = constant + sign * source.column.extent().least;
    const Int last = constant + sign * source.column.extent().most;
    extent = multiply_extents(extent, {std::min(first, last), std::max(first, last)});
    product.steps.push_back({add_input(source), static_cast<std::uint64_t>(first),
                             static_cast<std::uint64_t>(sign), extent});
  }
  return product;
}

void Plan::add_keys(const std::vector<Source>& sources) {
  if (sources.size() > most_keys) {
    throw std::invalid_argument("a query groups by at most " + std::to_string(most_keys) +
                                " columns, not " + std::to_string(sources.size()));
  }
  for (const Source& source : sources) {
    const unsigned shift = source.column.residual_bits();
    const unsigned width = std::bit_width(source.column.spread() >> shift);
    keys.push_back({add_input(source), width, shift});
    slot_bits += width;
  }
  for (; slot_bits > most_slot_bits; --slot_bits) {
    Key& widest = *std::ranges::max_element(keys, {}, &Key::slot_bits);
    --widest.slot_bits;
    ++widest.dropped_bits;
  }
}

/// Returns whether any row may match.
bool Plan::add_filter(const Between& range, bool on_device) {
  note_length(range.column);
  const Bounds extent = range.column.extent();
  const Bounds clipped{std::max(range.least, extent.least), std::min(range.most, extent.most)};
  if (clipped.least > clipped.most) {
    return false;
  }
  Filter filter{range.column, static_cast<std::uint64_t>(clipped.least - extent.least),
                static_cast<std::uint64_t>(clipped.most - extent.least)};
  const unsigned shift = range.column.residual_bits();
  filter.maybe = {static_cast<std::uint32_t>(filter.least >> shift),
                  static_cast<std::uint32_t>(filter.most >> shift)};

  // The code at an end is in doubt if the range ends among the values that share it.
  const std::uint32_t low_doubt = (filter.least & low_mask(shift)) != 0 ? 1 : 0;
  const std::uint32_t high_doubt =
      (~filter.most & low_mask(shift)) != 0 && clipped.most < extent.most ? 1 : 0;
  if (filter.maybe.most - filter.maybe.least >= low_doubt + high_doubt) {
    filter.sure = {filter.maybe.least + low_doubt, filter.maybe.most - high_doubt};
  }
  if (low_doubt + high_doubt > 0 || !on_device) {
    filter.input = add_input(range.column);
  }
  filters.push_back(filter);
  return true;
}

}  // namespace columns
