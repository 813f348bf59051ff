// The steps of a compaction, which compact.cl describes, and their CPU implementations.

#include "TaskManager/algorithms/arguments.hpp"
#include "TaskManager/algorithms/scan.hpp"
#include "TaskManager/algorithms/words.hpp"
#include "compact_cl.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>

namespace ceria::algorithms {
namespace {

constexpr std::size_t mask_bits = 32;

void mark_tiles(Block block, std::span<const std::uint32_t> flags, std::span<std::uint32_t> masks,
                std::span<std::uint32_t> counts, std::uint32_t /*size*/) {
  const Groups tiles(block);
  for (std::size_t tile = tiles.begin; tile < tiles.end; ++tile) {
    std::uint32_t marked = 0;
    for (std::size_t index = tile * tuning::group; index < (tile + 1) * tuning::group; ++index) {
      const std::size_t first = std::min(index * mask_bits, flags.size());
      std::uint32_t mask = 0;
      for (std::size_t at = std::min(first + mask_bits, flags.size()); at-- > first;) {
        mask = 2 * mask + (flags[at] != 0 ? 1 : 0);
      }
      masks[index] = mask;
      marked += std::popcount(mask);
    }
    counts[tile] = marked;
  }
}

void keep_marked(Block block, std::span<const std::byte> from, std::span<const std::uint32_t> masks,
                 std::span<const std::uint32_t> starts, std::span<std::byte> to,
                 std::span<std::uint32_t> count, std::uint32_t size) {
  const Groups tiles(block);
  if (tiles.begin == tiles.end) {
    return;
  }
  with_element_size(from.size() / size, [&](auto bytes) {
    const std::byte* const source = from.data();
    std::byte* const result = to.data();
    std::size_t place = starts[tiles.begin];
    for (std::size_t index = tiles.begin * tuning::group; index < tiles.end * tuning::group;
         ++index) {
      for (std::uint32_t mask = masks[index]; mask != 0; mask &= mask - 1) {
        const std::size_t at = index * mask_bits + std::countr_zero(mask);
        std::memcpy(result + place++ * bytes, source + at * bytes, bytes);
      }
    }
    if (tiles.end == starts.size()) {
      count[0] = static_cast<std::uint32_t>(place);
    }
  });
}

void check_compaction(const Named& from, const Named& flags, const Named& to, const Named& count) {
  const Require require("compact");
  for (const Named* buffer : {&from, &flags, &to, &count}) {
    require.usable(*buffer);
  }
  require.same_type(from, to);
  require.counts(flags);
  require.counts(count);
  require.same_size(from, flags);
  require.same_size(from, to);
  require.one_element(count);
  for (const Named* read : {&from, &flags}) {
    require.apart(*read, to);
    require.apart(*read, count);
  }
  require.apart(to, count);
}

}  // namespace

Task submit_compact(TaskManager& manager, const Input& from, const Input& flags, const Output& to,
                    const Output& count, Target target) {
  return detail::public_call([&] {
    check_compaction({"from", from}, {"flags", flags}, {"to", to}, {"count", count});
    const auto kept = count.bytes.as<std::uint32_t>();
    const std::size_t size = from.size();
    if (size == 0) {
      return manager.fill(kept, 0);
    }
    const Submitter steps(manager, target);
    const Words words(from.type->size, {from.bytes, to.bytes});
    std::vector<Define> defines = words.defines();
    defines.emplace_back("SUM", "uint");

    const std::size_t tiles = divide_up(size, tuning::group * mask_bits);
    const auto masks = steps.scratch<std::uint32_t>(tiles * tuning::group);
    const Counts counts(steps, tiles);
    steps.run({compact_cl, "mark_tiles", words.text(), defines}, mark_tiles, tiles,
              in(flags.bytes.as<const std::uint32_t>()), discard(masks), discard(counts.numbers()),
              size);
    counts.scan();
    return steps.run({compact_cl, "keep_marked", words.text(), defines}, keep_marked, tiles,
                     in(from.bytes), in(masks), in(counts.numbers()), out(to.bytes), discard(kept),
                     size);
  });
}

}  // namespace ceria::algorithms
