#pragma once

#include "examples/columns/query.hpp"

#include <cstdint>
#include <optional>
#include <vector>

namespace columns {

/// A checked query, in the terms that both the devices and the refinement compute in: codes, and
/// offsets from a base. Arithmetic on offsets is modulo 2^64, which loses nothing because every
/// expression's extremes are less than that apart.
///
/// Candidates travel in batches. A batch is a list of arrays: one of row numbers, and then one
/// of codes for each input.
struct Plan {
  /// Devices tell at most 2^8 groups apart.
  static constexpr unsigned most_slot_bits = 8;
  static constexpr std::size_t most_keys = 4;

  struct Input {
    Source source;
    std::size_t index_array = 0;  ///< the array of a batch that says which rows to gather
    Row bias = 0;                 ///< and what to add to its numbers
  };

  /// Codes from `least` to `most`; none if they are in the wrong order.
  struct Codes {
    std::uint32_t least = 1;
    std::uint32_t most = 0;
  };

  struct Filter {
    Column column;
    std::uint64_t least = 0;  ///< offsets
    std::uint64_t most = 0;
    Codes maybe{};
    Codes sure{};
    std::optional<std::size_t> input{};  ///< none if the device's verdict is final
  };

  /// Multiplies by `origin + sign * offset`.
  struct Step {
    std::size_t input = 0;
    std::uint64_t origin = 0;
    std::uint64_t sign = 1;
    Bounds extent;  ///< of the product so far
  };

  struct Product {
    std::vector<Step> steps;
    [[nodiscard]] Bounds extent() const { return steps.back().extent; }
  };

  struct Total {
    Fold fold = Fold::sum;
    Product product;
    unsigned dropped_bits = 0;  ///< devices find extremes in 32 bits
  };

  /// A key gives `slot_bits` bits of a device's group number: its offset less `dropped_bits`.
  struct Key {
    std::size_t input = 0;
    unsigned slot_bits = 0;
    unsigned dropped_bits = 0;
  };

  /// Throws `std::invalid_argument` for a query that cannot run. Without a device, every row is a
  /// candidate and the refinement checks every filter.
  Plan(const Query& query, bool on_device);

  [[nodiscard]] const Column& column(std::size_t input) const {
    return inputs[input].source.column;
  }
  [[nodiscard]] std::size_t slots() const { return std::size_t{1} << slot_bits; }

  std::size_t rows = 0;  ///< to be scanned: none if a filter misses its column altogether
  std::vector<Input> inputs;
  std::size_t operands = 0;     ///< the first inputs; the others serve only filters
  std::vector<Filter> filters;  ///< without a `where`, one that all rows pass
  std::vector<Key> keys;
  unsigned slot_bits = 0;
  std::vector<Total> totals;
  std::vector<Product> projections;
  bool lists = false;
  bool settles = false;  ///< a device's totals of the rows that surely match are exact

 private:
  void note_length(const Column& column);
  std::size_t add_input(const Source& source);
  Product make_product(const Expression& expression);
  void add_keys(const std::vector<Source>& sources);
  bool add_filter(const Between& range, bool on_device);

  std::optional<std::size_t> length_;
};

}  // namespace columns
