#pragma once

#include "examples/columns/plan.hpp"

#include <array>
#include <cstdint>
#include <limits>
#include <span>
#include <unordered_map>
#include <vector>

namespace columns {

/// The two kinds of candidate. The kernels know them by number.
enum class Kind : std::uint32_t { sure = 0, doubtful = 1 };

/// What is known of some rows. Values are offsets, or sums of them, one for each total.
struct Tally {
  explicit Tally(const Plan& plan);
  void merge(const Plan& plan, const Tally& other);

  Row row = std::numeric_limits<Row>::max();
  std::uint64_t count = 0;
  std::vector<Int> values;
};

inline Int combine(Fold fold, Int a, Int b) {
  return fold == Fold::sum ? a + b : (fold == Fold::min) == (a < b) ? a : b;
}

/// The offsets of a group's keys.
using GroupKey = std::array<std::uint64_t, Plan::most_keys>;

/// Exact groups.
class Groups {
 public:
  explicit Groups(const Plan& plan) : plan_(plan) {}

  Tally& operator[](const GroupKey& key) { return tallies_.try_emplace(key, plan_).first->second; }
  void merge(const Groups& other);
  [[nodiscard]] std::vector<Result::Group> in_order() const;

 private:
  struct Hash {
    std::size_t operator()(const GroupKey& key) const noexcept {
      std::uint64_t hash = 0;
      for (const std::uint64_t part : key) {
        hash = (hash ^ hash >> 32U ^ part) * 0x9e3779b97f4a7c15U;
      }
      return hash;
    }
  };

  const Plan& plan_;
  std::unordered_map<GroupKey, Tally, Hash> tallies_;
};

/// Approximate groups, put together from the tables that devices fold candidates into.
///
/// For each kind of candidate, a table has one line for the groups themselves and one for each
/// total. A line has two cells of three words for each slot.
class Slots {
 public:
  explicit Slots(const Plan& plan);

  [[nodiscard]] std::size_t table_size() const { return 2 * line_at(Kind::doubtful, 0); }
  [[nodiscard]] std::size_t line_at(Kind kind, std::size_t line) const;

  void add(std::span<const std::uint32_t> table);
  [[nodiscard]] std::vector<Estimate::Group> in_order() const;

  /// The groups of the sure candidates, for a plan that settles them on the device.
  [[nodiscard]] Groups settled() const;

 private:
  /// Tallies of the candidates' lower bounds and of their upper bounds.
  struct Pair {
    Tally low;
    Tally high;
  };

  [[nodiscard]] GroupKey key_of(std::size_t slot) const;
  [[nodiscard]] Bounds bounds_of(std::size_t slot, std::size_t total) const;

  const Plan& plan_;
  std::vector<Pair> sure_;
  std::vector<Pair> doubtful_;
};

}  // namespace columns
