#include "Gpu/cuda/grid.hpp"

#include <gtest/gtest.h>

#include <ceria/error.hpp>

namespace ceria::detail::cuda {
namespace {

using Triple = std::array<unsigned, 3>;

Grid grid_for(const Range& range, std::size_t max_group_size = 1024,
              const std::optional<Range>& group = {}) {
  Signature kernel;
  kernel.max_group_size = max_group_size;
  return make_grid(kernel, range, group);
}

TEST(CudaGrid, TheDefaultBlockFitsAndDividesTheRange) {
  EXPECT_EQ(grid_for(1).threads, (Triple{1, 1, 1}));
  EXPECT_EQ(grid_for(100).threads, (Triple{100, 1, 1}));
  EXPECT_EQ(grid_for(1 << 20).threads, (Triple{256, 1, 1}));
  EXPECT_EQ(grid_for(1 << 20, 64).threads, (Triple{64, 1, 1}));
  EXPECT_EQ(grid_for(960).threads, (Triple{192, 1, 1}));
  EXPECT_EQ(grid_for(1000).threads, (Triple{250, 1, 1}));
  EXPECT_EQ(grid_for({1024, 1024}).threads, (Triple{32, 8, 1}));
  EXPECT_EQ(grid_for(1009).blocks, (Triple{4, 1, 1}));
}

TEST(CudaGrid, EveryShapeIsCoveredWithinTheLimits) {
  for (const std::size_t limit : {48, 1024}) {
    for (const std::size_t x : {1, 7, 33, 1009, 65536}) {
      for (const Range& range :
           {Range{x, 1, 1}, Range{x, 5, 3}, Range{x, 1'000'003, 2}, Range{x, 3'000'000, 1},
            Range{x, 1, 1'000'003}, Range{x, 64, 70'000}}) {
        const auto [blocks, threads] = grid_for(range, limit);
        EXPECT_LE(threads[0] * threads[1] * threads[2], limit);
        EXPECT_LE(threads[2], 64U);
        EXPECT_LE(std::max(blocks[1], blocks[2]), 65535U);
        for (std::size_t d = 0; d < 3; ++d) {
          EXPECT_LE(threads[d], range[d]);
          EXPECT_EQ(blocks[d], (range[d] + threads[d] - 1) / threads[d]);
        }
      }
    }
  }
}

TEST(CudaGrid, ARangePastFourBillionKeepsItsSize) {
  EXPECT_EQ(grid_for(1ULL << 33).blocks, (Triple{1U << 25, 1, 1}));
}

TEST(CudaGrid, TooManyBlocksAreAnError) {
  EXPECT_EQ(grid_for({8, 65535}, 1024, Range{8, 1}).blocks, (Triple{1, 65535, 1}));
  EXPECT_THROW(grid_for({8, 65536}, 1024, Range{8, 1}), Error);
  EXPECT_THROW(grid_for({1, 1, 65535 * 64 + 1}), Error);
  EXPECT_THROW(grid_for(1ULL << 42), Error);
}

}  // namespace
}  // namespace ceria::detail::cuda
