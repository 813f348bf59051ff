#include "sample_sort.hpp"

#include <hwy/contrib/sort/vqsort.h>
#include <oneapi/tbb/enumerable_thread_specific.h>
#include <oneapi/tbb/parallel_for.h>

#include <algorithm>
#include <array>
#include <random>

namespace bench {
namespace {

using Key = std::uint32_t;

constexpr std::size_t levels = 8;
constexpr std::size_t bucket_count = std::size_t{1} << levels;
constexpr std::size_t samples_per_bucket = 64;
constexpr std::size_t chunk_keys = std::size_t{1} << 20U;

using Counts = std::array<std::size_t, bucket_count>;

/// The splitters as a search tree: the children of node i are 2i and 2i + 1.
std::array<Key, bucket_count> choose_splitters(std::span<const Key> keys) {
  std::minstd_rand random(1);
  std::vector<Key> sample(bucket_count * samples_per_bucket);
  std::ranges::generate(sample, [&] { return keys[random() % keys.size()]; });
  std::ranges::sort(sample);
  std::array<Key, bucket_count> tree{};
  for (std::size_t first = 1; first < bucket_count; first *= 2) {
    for (std::size_t node = 0; node < first; ++node) {
      tree[first + node] = sample[(2 * node + 1) * sample.size() / (2 * first)];
    }
  }
  return tree;
}

/// Walks several keys down the tree at once, without a branch, so that their loads overlap.
void classify(const std::array<Key, bucket_count>& tree, std::span<const Key> keys,
              std::uint16_t* buckets, Counts& counts) {
  constexpr std::size_t together = 8;
  for (std::size_t first = 0; first < keys.size(); first += together) {
    const std::size_t count = std::min(together, keys.size() - first);
    std::array<Key, together> batch{};
    std::array<std::size_t, together> nodes{};
    for (std::size_t lane = 0; lane < together; ++lane) {
      batch[lane] = keys[first + std::min(lane, count - 1)];
      nodes[lane] = 1;
    }
    for (std::size_t level = 0; level < levels; ++level) {
      for (std::size_t lane = 0; lane < together; ++lane) {
        nodes[lane] = 2 * nodes[lane] + static_cast<std::size_t>(tree[nodes[lane]] < batch[lane]);
      }
    }
    for (std::size_t lane = 0; lane < count; ++lane) {
      ++counts[buckets[first + lane] = static_cast<std::uint16_t>(nodes[lane] - bucket_count)];
    }
  }
}

}  // namespace

void SampleSort::sort(std::span<Key> keys) {
  scratch_.resize(keys.size());
  buckets_.resize(keys.size());
  const auto tree = choose_splitters(keys);
  const auto chunk = [&](std::size_t index) {
    return keys.subspan(index * chunk_keys, std::min(chunk_keys, keys.size() - index * chunk_keys));
  };
  std::vector<Counts> places((keys.size() + chunk_keys - 1) / chunk_keys);
  tbb::parallel_for(std::size_t{0}, places.size(), [&](std::size_t index) {
    classify(tree, chunk(index), &buckets_[index * chunk_keys], places[index]);
  });
  std::array<std::size_t, bucket_count + 1> starts{};
  for (std::size_t bucket = 0, next = 0; bucket < bucket_count; starts[++bucket] = next) {
    for (Counts& counts : places) {
      next += std::exchange(counts[bucket], next);
    }
  }
  tbb::parallel_for(std::size_t{0}, places.size(), [&](std::size_t index) {
    const std::uint16_t* bucket = &buckets_[index * chunk_keys];
    for (const Key key : chunk(index)) {
      scratch_[places[index][*bucket++]++] = key;
    }
  });
  tbb::enumerable_thread_specific<hwy::Sorter> sorters;
  tbb::parallel_for(std::size_t{0}, bucket_count, [&](std::size_t bucket) {
    const std::size_t count = starts[bucket + 1] - starts[bucket];
    std::copy_n(scratch_.data() + starts[bucket], count, keys.data() + starts[bucket]);
    sorters.local()(keys.data() + starts[bucket], count, hwy::SortAscending());
  });
}

}  // namespace bench
