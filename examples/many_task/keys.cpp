#include "examples/many_task/keys.hpp"

#include <atomic>
#include <limits>

namespace many_task {
namespace {

/// A one-to-one scrambling, with the constants of SplitMix64.
std::uint64_t scramble(std::uint64_t bits) {
  bits = (bits + 1) * 0x9e3779b97f4a7c15U;
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
  return bits ^ (bits >> 31U);
}

/// The rank of key `index`. `step` spreads all the indices over 64 bits.
template <class Word>
Word rank_at(Distribution distribution, std::uint64_t index, std::uint64_t step) {
  constexpr unsigned bits = std::numeric_limits<Word>::digits;
  const auto top = [](std::uint64_t wide) { return static_cast<Word>(wide >> (64 - bits)); };
  switch (distribution) {
    case Distribution::random:
      break;
    case Distribution::sorted:
      return top(index * step);
    case Distribution::reversed:
      return top(~(index * step));
    case Distribution::equal:
      return top(scramble(0));
    case Distribution::few:
      return top(scramble(scramble(index) % 16));
    case Distribution::skewed:
      return top(scramble(index)) >> (scramble(~index) % bits);
  }
  return top(scramble(index));
}

}  // namespace

template <class Word>
void generate(ceria::TaskManager& manager, const ceria::Buffer<Word>& keys, Kind kind,
              Distribution distribution) {
  const auto make_keys = [kind, distribution](ceria::Block block, std::span<Word> words) {
    const KeyOrder<Word> order(kind);
    const std::uint64_t step = std::numeric_limits<std::uint64_t>::max() / words.size();
    for (std::size_t i = block.begin[0]; i < block.end[0]; ++i) {
      words[i] = order.from_rank(rank_at<Word>(distribution, i, step));
    }
  };
  manager.create_task(make_keys).name("generate").iterate(keys.size(), discard(keys));
}

template <class Word>
Survey survey(ceria::TaskManager& manager, const ceria::Buffer<const Word>& keys, Kind kind) {
  std::atomic<std::uint64_t> checksum = 0;
  std::atomic<std::uint64_t> descents = 0;
  const auto look = [&](ceria::Block block, std::span<const Word> words) {
    const KeyOrder<Word> order(kind);
    Survey own;
    for (std::size_t i = block.begin[0]; i < block.end[0]; ++i) {
      own.checksum += scramble(words[i]);
      own.descents += i > 0 && order.to_rank(words[i]) < order.to_rank(words[i - 1]);
    }
    checksum += own.checksum;
    descents += own.descents;
  };
  manager.create_task(look).name("survey").iterate(keys.size(), in(keys)).wait();
  return {checksum, descents};
}

template void generate(ceria::TaskManager&, const ceria::Buffer<std::uint32_t>&, Kind,
                       Distribution);
template void generate(ceria::TaskManager&, const ceria::Buffer<std::uint64_t>&, Kind,
                       Distribution);
template Survey survey(ceria::TaskManager&, const ceria::Buffer<const std::uint32_t>&, Kind);
template Survey survey(ceria::TaskManager&, const ceria::Buffer<const std::uint64_t>&, Kind);

}  // namespace many_task
