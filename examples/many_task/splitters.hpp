#pragma once

#include "examples/many_task/key_order.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <random>
#include <span>
#include <vector>

namespace many_task {

/// The ranks that divide keys into buckets of about equal size. A rank that is too frequent for
/// that gets a bucket to itself, which needs no sorting.
template <class Word>
class Splitters {
 public:
  using Bucket = std::uint16_t;
  static constexpr std::size_t most_buckets = std::size_t{1} << 13U;

  /// Samples `keys` for about `buckets` buckets, from 2 to `most_buckets`.
  Splitters(std::span<const Word> keys, KeyOrder<Word> order, std::size_t buckets) {
    constexpr std::size_t oversampling = 16;
    std::mt19937_64 random(keys.size());
    std::vector<Word> sample(buckets * oversampling);
    for (Word& rank : sample) {
      rank = order.to_rank(keys[random() % keys.size()]);
    }
    std::sort(sample.begin(), sample.end());
    for (std::size_t i = oversampling; i < sample.size(); i += oversampling) {
      splitters_.push_back(sample[i]);
      if (sample[i] == sample[i + oversampling - 1] && sample[i] != greatest) {
        splitters_.push_back(sample[i] + 1);
      }
    }
    std::sort(splitters_.begin(), splitters_.end());
    splitters_.erase(std::unique(splitters_.begin(), splitters_.end()), splitters_.end());
    buckets_ = splitters_.size() + 1;
    make_cells();
  }

  [[nodiscard]] std::size_t buckets() const { return buckets_; }

  /// The least and the greatest rank that belong in a bucket.
  [[nodiscard]] Word least(std::size_t bucket) const {
    return bucket == 0 ? 0 : splitters_[bucket - 1];
  }
  [[nodiscard]] Word most(std::size_t bucket) const {
    return bucket + 1 == buckets_ ? greatest : splitters_[bucket] - 1;
  }

  /// The buckets of several ranks, whose searches overlap in the processor. A table narrows each
  /// search, to one comparison where the keys are evenly spread.
  template <std::size_t Count>
  [[nodiscard]] std::array<std::size_t, Count> find(const Word* ranks) const {
    const Word low = splitters_[0];
    const std::size_t last_cell = cells_.size() - 1;
    std::array<std::size_t, Count> found;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < Count; ++i) {
      found[i] = cells_[std::min<Word>((std::max(ranks[i], low) - low) >> cell_bits_, last_cell)];
    }
    for (std::size_t step = first_step_; step > 0; step /= 2) {
      const Word* ahead = &splitters_[step - 1];
#pragma GCC unroll 8
      for (std::size_t i = 0; i < Count; ++i) {
        found[i] += step & (std::size_t{0} - (ahead[found[i]] <= ranks[i]));
      }
    }
#pragma GCC unroll 8
    for (std::size_t i = 0; i < Count; ++i) {
      found[i] = std::min(found[i], buckets_ - 1);  // the greatest rank also passes the padding
    }
    return found;
  }

 private:
  static constexpr Word greatest = std::numeric_limits<Word>::max();

  /// Cuts the ranks from the first splitter to the last into equal cells.
  void make_cells() {
    const Word low = splitters_.front();
    const Word range = splitters_.back() - low;
    cell_bits_ = std::bit_width(range / (16 * buckets_));
    cells_.resize((range >> cell_bits_) + 1);
    std::size_t next = 0;
    for (std::size_t cell = 0; cell < cells_.size(); ++cell) {
      cells_[cell] = static_cast<Bucket>(next);
      while (next < splitters_.size() && (splitters_[next] - low) >> cell_bits_ == cell) {
        ++next;
      }
      first_step_ = std::max(first_step_, std::bit_floor(next - cells_[cell]));
    }
    splitters_.resize(splitters_.size() + 2 * first_step_, greatest);
  }

  std::vector<Word> splitters_;  // ascending, then padded so that a search may overshoot
  std::size_t buckets_ = 0;
  std::vector<Bucket> cells_;  // the number of splitters in the cells before each
  unsigned cell_bits_ = 0;
  std::size_t first_step_ = 1;  // of a binary search within the fullest cell
};

}  // namespace many_task
