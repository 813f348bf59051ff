#include "examples/many_task/buckets.hpp"

#include "examples/many_task/splitters.hpp"
#include "examples/many_task/tuning.hpp"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <array>
#include <memory>
#include <numeric>
#include <span>
#include <type_traits>
#include <utility>

namespace many_task {
namespace {

/// A chunk is divided within a core's own cache.
constexpr std::size_t cached_bytes = std::size_t{1} << 20U;

/// Sorts ranks, and leaves them as keys of `kind`.
template <class Word>
void sort_ranks(std::span<Word> words, Kind kind) {
  const hwy::Sorter vqsort;
  vqsort(words.data(), words.size(), hwy::SortAscending());
  if (kind != Kind::unsigned_integer) {
    const KeyOrder<Word> order(kind);
    for (Word& word : words) {
      word = order.from_rank(word);
    }
  }
}

/// Calls `visit(first, ranks, count)` for the keys, 8 at a time and the last few singly. The
/// count is a constant, so that the loads for all 8 can come before any of their stores.
template <class Word, class Visit>
void visit_ranks(std::span<const Word> keys, KeyOrder<Word> order, Visit visit) {
  std::array<Word, 256> ranks;
  for (std::size_t first = 0; first < keys.size(); first += ranks.size()) {
    const std::size_t count = std::min(ranks.size(), keys.size() - first);
    for (std::size_t i = 0; i < count; ++i) {
      ranks[i] = order.to_rank(keys[first + i]);
    }
    std::size_t i = 0;
    for (; i + 8 <= count; i += 8) {
      visit(first + i, &ranks[i], std::integral_constant<std::size_t, 8>());
    }
    for (; i < count; ++i) {
      visit(first + i, &ranks[i], std::integral_constant<std::size_t, 1>());
    }
  }
}

/// Writes the ranks of `keys` bucket by bucket. `starts` has one entry more than there are buckets.
template <class Word>
void divide_chunk(const Splitters<Word>& splitters, KeyOrder<Word> order,
                  std::span<const Word> keys, std::span<Word> divided,
                  std::span<std::uint32_t> starts) {
  const auto bucket_storage =
      std::make_unique_for_overwrite<typename Splitters<Word>::Bucket[]>(keys.size());
  std::vector<std::uint32_t> next_storage(starts.size());
  auto* const buckets = bucket_storage.get();
  std::uint32_t* const next = next_storage.data();

  visit_ranks(keys, order, [=, &splitters](std::size_t first, const Word* ranks, auto count) {
    constexpr std::size_t size = count;
    const auto found = splitters.template find<size>(ranks);
#pragma GCC unroll 8
    for (std::size_t i = 0; i < size; ++i) {
      buckets[first + i] = found[i];
      ++next[found[i]];
    }
    // The writes to come are too scattered for the hardware to fetch ahead of them.
    __builtin_prefetch(&divided[first], 1, 2);
  });
  std::exclusive_scan(next, next + starts.size(), next, std::uint32_t{0});
  std::copy_n(next, starts.size(), starts.begin());

  visit_ranks(keys, order, [=](std::size_t first, const Word* ranks, auto count) {
    constexpr std::size_t size = count;
    std::array<std::uint32_t, size> places;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < size; ++i) {
      places[i] = buckets[first + i];
    }
#pragma GCC unroll 8
    for (std::size_t i = 0; i < size; ++i) {
      places[i] = next[places[i]]++;
    }
#pragma GCC unroll 8
    for (std::size_t i = 0; i < size; ++i) {
      divided[places[i]] = ranks[i];
    }
  });
}

}  // namespace

template <class Word>
void sort_in_one_task(ceria::TaskManager& manager, const ceria::Buffer<Word>& keys, Kind kind) {
  const auto sort_all = [kind](std::span<Word> words) {
    const KeyOrder<Word> order(kind);
    for (Word& word : words) {
      word = order.to_rank(word);
    }
    sort_ranks(words, kind);
  };
  manager.create_task(sort_all).name("sort_all").spawn(inout(keys));
}

template <class Word>
Buckets<Word>::Buckets(ceria::TaskManager& manager, Words keys, Kind kind, Words scratch,
                       std::size_t wanted)
    : manager_(manager), keys_(std::move(keys)), kind_(kind), scratch_(std::move(scratch)) {
  const KeyOrder<Word> order(kind);
  const auto splitters = std::make_shared<const Splitters<Word>>(
      keys_.read(), order, std::clamp<std::size_t>(wanted, 2, Splitters<Word>::most_buckets));
  row_length_ = splitters->buckets() + 1;

  // A chunk has enough keys for each bucket that `starts_` stays small beside the keys.
  const std::size_t count = keys_.size();
  chunk_length_ =
      std::max(std::min(divide_up(count, 2 * manager.cpu_workers()), cached_bytes / sizeof(Word)),
               64 * row_length_);
  const std::size_t chunks = divide_up(count, chunk_length_);
  starts_ = manager.allocate<std::uint32_t>(chunks * row_length_, ceria::Usage::scratch);
  auto divide =
      manager.create_task([splitters, order](std::span<const Word> from, std::span<Word> to,
                                             std::span<std::uint32_t> row) {
        divide_chunk(*splitters, order, from, to, row);
      });
  divide.name("divide_chunk");
  for (std::size_t chunk = 0; chunk < chunks; ++chunk) {
    const std::size_t offset = chunk * chunk_length_;
    const std::size_t length = std::min(chunk_length_, count - offset);
    divide.spawn(in(keys_.slice(offset, length)), discard(scratch_.slice(offset, length)),
                 discard(starts_.slice(chunk * row_length_, row_length_)));
  }

  std::vector<std::size_t> offsets(row_length_);
  const auto starts = starts_.read();
  for (const std::uint32_t* row = starts.begin(); row != starts.end(); row += row_length_) {
    std::transform(offsets.begin(), offsets.end(), row, offsets.begin(), std::plus<>());
  }
  const auto repeat = [](ceria::Block block, std::span<Word> place, Word key) {
    std::fill(place.data() + block.begin[0], place.data() + block.end[0], key);
  };
  for (std::size_t number = 0; number < splitters->buckets(); ++number) {
    const Bucket bucket{number, offsets[number], offsets[number + 1] - offsets[number]};
    if (bucket.count == 0) {
      continue;
    }
    if (splitters->least(number) == splitters->most(number)) {
      manager.create_task(repeat)
          .name("repeat_key")
          .iterate(bucket.count, discard(keys_.slice(bucket.offset, bucket.count)),
                   order.from_rank(splitters->least(number)));
    } else {
      unsorted_.push_back(bucket);
    }
  }
}

template <class Word>
void Buckets<Word>::submit(const Bucket& bucket, bool sorted) const {
  const auto collect = [number = bucket.number, row_length = row_length_,
                        chunk_length = chunk_length_, kind = kind_,
                        sorted](std::span<const Word> ranks, std::span<const std::uint32_t> starts,
                                std::span<Word> place) {
    const auto piece = [&](std::size_t chunk) {
      const std::uint32_t* start = &starts[chunk * row_length + number];
      return ranks.subspan(chunk * chunk_length + start[0], start[1] - start[0]);
    };
    // Finding all pieces first lets their cache misses overlap.
    std::vector<std::span<const Word>> pieces(starts.size() / row_length);
    for (std::size_t chunk = 0; chunk < pieces.size(); ++chunk) {
      pieces[chunk] = piece(chunk);
      __builtin_prefetch(pieces[chunk].data(), 0, 2);
    }
    Word* end = place.data();
    for (const std::span<const Word> words : pieces) {
      end = std::copy(words.begin(), words.end(), end);
    }
    if (sorted) {
      sort_ranks(place, kind);
    }
  };
  // A device waits for what is only gathered, so that goes first.
  manager_.create_task(collect)
      .name(sorted ? "sort_bucket" : "gather_bucket")
      .priority(sorted ? 0 : 1)
      .spawn(in(scratch_), in(starts_), discard(keys_.slice(bucket.offset, bucket.count)));
}

template <class Word>
void Buckets<Word>::gather(const Bucket& bucket) const {
  submit(bucket, false);
}

template <class Word>
void Buckets<Word>::sort(const Bucket& bucket) const {
  submit(bucket, true);
}

template void sort_in_one_task(ceria::TaskManager&, const ceria::Buffer<std::uint32_t>&, Kind);
template void sort_in_one_task(ceria::TaskManager&, const ceria::Buffer<std::uint64_t>&, Kind);
template class Buckets<std::uint32_t>;
template class Buckets<std::uint64_t>;

}  // namespace many_task
