#include "memories.hpp"
#include "precedence.hpp"

namespace ceria::detail {
namespace {

/// The array as a matrix with rows of 100 bytes.
class RegionLayer : public DirectoryTest {
 protected:
  [[nodiscard]] Pattern columns(std::size_t begin, std::size_t end) const {
    return {{at(begin, end)}, 100, 4};
  }

  const Pattern left = columns(0, 30);
  const Pattern right = columns(30, 100);
  ListingSpace device;
};

TEST_F(RegionLayer, APatternVisitsItsSpansInOrder) {
  const Pattern pattern{{at(0, 5), at(10, 20)}, 100, 2};
  std::vector<Span> spans;
  Region(pattern).for_each([&](Span span) { spans.push_back(span); });
  EXPECT_EQ(spans, (std::vector{at(0, 5), at(10, 20), at(100, 105), at(110, 120)}));
  EXPECT_EQ(Region(pattern).bounds(), at(0, 120));
}

TEST_F(RegionLayer, InterleavedBlocksAreNotOrdered) {
  Ledger ledger;
  const std::size_t first = ledger.enter({writing(Region(left))});
  const std::size_t second = ledger.enter({writing(Region(right))});
  EXPECT_EQ(ledger.follows[second], Ledger::Numbers{});
  EXPECT_EQ(ledger.predecessors({reading(at(300, 330))}), Ledger::Numbers{first});
  EXPECT_EQ(ledger.predecessors({reading(at(100, 200))}), (Ledger::Numbers{first, second}));
}

TEST_F(RegionLayer, OnlyABlocksOwnBytesComeHome) {
  write_on(device, at(0, 400));
  EXPECT_FALSE(acquire(Role::inout, Region(left)).usable);
  ASSERT_EQ(device.downloads.size(), 4U);
  for (std::size_t row = 0; row < 4; ++row) {
    EXPECT_EQ(device.downloads[row]->span, at(100 * row, 100 * row + 30));
    EXPECT_GT(latch.holds, 0);
    directory.finish(*device.downloads[row], nullptr);
  }
  EXPECT_EQ(latch.holds, 0);
  EXPECT_TRUE(acquire(Role::inout, Region(left)).usable);
  EXPECT_EQ(directory.locate(at(0, 400), &device).here, 4U * 70);
}

TEST_F(RegionLayer, AFailureSpoilsNothingBetweenTheRows) {
  spoil(Region(left));
  EXPECT_EQ(acquire(Role::in, Region(right)).spoiled, nullptr);
  EXPECT_EQ(acquire(Role::in, at(329, 330)).spoiled, failure);
}

}  // namespace
}  // namespace ceria::detail
