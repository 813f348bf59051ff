#pragma once

#include "examples/many_task/key_order.hpp"

#include <ceria/ceria.hpp>

#include <cstddef>
#include <cstdint>
#include <vector>

namespace many_task {

/// Submits one CPU task that sorts all of `keys`.
template <class Word>
void sort_in_one_task(ceria::TaskManager& manager, const ceria::Buffer<Word>& keys, Kind kind);

/// Keys divided into buckets by the CPU workers. Each bucket has its own place in the result, so
/// any processor may sort any bucket.
template <class Word>
class Buckets {
 public:
  using Words = ceria::Buffer<Word>;

  struct Bucket {
    std::size_t number;  ///< among all buckets
    std::size_t offset;  ///< in the result
    std::size_t count;
  };

  /// Moves the keys, as ranks, to `scratch` of the same size, in about `wanted` buckets, and waits
  /// for that. Buckets of one repeated key are sent back to their place at once.
  Buckets(ceria::TaskManager& manager, Words keys, Kind kind, Words scratch, std::size_t wanted);

  /// The buckets left to sort, in the order of their places.
  [[nodiscard]] const std::vector<Bucket>& unsorted() const { return unsorted_; }

  /// Submits a task that puts the bucket's ranks in its place, unsorted, for a device to take.
  void gather(const Bucket& bucket) const;

  /// Submits a task that puts the bucket's keys in its place, sorted.
  void sort(const Bucket& bucket) const;

 private:
  void submit(const Bucket& bucket, bool sorted) const;

  ceria::TaskManager& manager_;
  Words keys_;
  Kind kind_;
  Words scratch_;  // chunk after chunk, each in the order of its buckets
  std::size_t chunk_length_ = 0;
  ceria::Buffer<std::uint32_t> starts_;  // a row to a chunk: where its buckets start, and its end
  std::size_t row_length_ = 0;
  std::vector<Bucket> unsorted_;
};

}  // namespace many_task
