#include "tests/algorithms/expected.hpp"
#include "tests/algorithms/processors.hpp"

namespace ceria::test {
namespace {

class Compact : public OnProcessor {
 protected:
  static constexpr std::size_t tile = 8192;

  /// About `in_256` of each 256 are set, each by a single bit.
  static std::vector<std::uint32_t> random_flags(std::size_t count, std::uint32_t in_256) {
    std::vector<std::uint32_t> flags = random_bits<std::uint32_t>(count, 1);
    for (std::uint32_t& flag : flags) {
      flag = flag % 256 < in_256 ? 1U << (flag >> 27U) : 0;
    }
    return flags;
  }

  /// Each buffer is a slice from `offset` on, and what surrounds the results must stay.
  template <class T>
  void expect_right(std::size_t length, std::uint32_t in_256 = 128, std::size_t offset = 0) {
    const std::vector<T> values = random_bits<T>(offset + length);
    const std::vector<std::uint32_t> flags = random_flags(offset + length, in_256);
    std::vector<T> expected = random_bits<T>(offset + length + 1, 2);
    const Buffer<T> to = holding(*machine, expected);
    const Buffer<std::uint32_t> counts = holding<std::uint32_t>(*machine, {7, 7, 7});
    compact(*machine, holding(*machine, values).slice(offset, length),
            holding(*machine, flags).slice(offset, length), to.slice(offset, length),
            counts.slice(1, 1), target);

    const std::vector<T> kept =
        flagged<T>({values.begin() + offset, values.end()}, {flags.begin() + offset, flags.end()});
    std::ranges::copy(kept, expected.begin() + offset);
    EXPECT_TRUE(holds(counts, {7, static_cast<std::uint32_t>(kept.size()), 7}));
    EXPECT_TRUE(holds(to, expected));
  }
};
CERIA_ON_EACH_PROCESSOR(Compact);

TEST_P(Compact, KeepsAllSomeOrNoneAtEachEdge) {
  for (const std::size_t length : lengths_around({2, 32, 256, 1024, 2048, tile, 2 * tile})) {
    for (const std::uint32_t in_256 : {0, 1, 128, 256}) {
      expect_right<float>(length, in_256);
    }
  }
}

TEST_P(Compact, KeepsTheOrderOfManyTiles) { expect_right<std::uint32_t>(300 * tile + 11); }

TEST_P(Compact, CopiesElementsOfAnySize) {
  expect_right<std::uint8_t>(2 * tile + 3);
  expect_right<std::int16_t>(2 * tile + 3);
  expect_right<Bytes<3>>(2 * tile + 3);
  expect_right<double>(2 * tile + 3);
  expect_right<Bytes<12>>(2 * tile + 3);
  expect_right<Bytes<24>>(2 * tile + 3);
  expect_right<Bytes<1000>>(tile + 3);
}

TEST_P(Compact, TakesSlicesAtAnyOffset) {
  for (const std::size_t offset : {1, 2, 33}) {
    expect_right<std::uint32_t>(tile + 1, 128, offset);
    expect_right<Bytes<3>>(tile + 1, 128, offset);
  }
}

TEST_P(Compact, TakesElementsAtAnOddAddress) {
  const std::vector<Bytes<4>> values = random_bits<Bytes<4>>(1000);
  const std::vector<std::uint32_t> flags = random_flags(values.size(), 128);
  const auto from = machine->allocate<std::byte>(4001).slice(1, 4000).as<Bytes<4>>();
  const auto to = machine->allocate<Bytes<4>>(values.size());
  const auto count = machine->allocate<std::uint32_t>(1);
  assign(from, values);
  compact(*machine, from, holding(*machine, flags), to, count, target);
  EXPECT_TRUE(holds(to.slice(0, count.read()[0]), flagged(values, flags)));
}

TEST_P(Compact, TakesConstNumbersAsTheirOwnFlags) {
  const std::vector<std::uint32_t> values = random_flags(tile + 9, 100);
  const Buffer<const std::uint32_t> from = machine->borrow(values);
  const auto to = machine->allocate<std::uint32_t>(values.size());
  const auto count = machine->allocate<std::uint32_t>(1);
  compact(*machine, from, from, to, count, target);
  EXPECT_TRUE(holds(to.slice(0, count.read()[0]), flagged(values, values)));
}

}  // namespace
}  // namespace ceria::test
