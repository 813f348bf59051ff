// The scan's own kernel, in states that a call cannot be made to reach at will.
#include "TaskManager/algorithms/tuning.hpp"
#include "tests/algorithms/processors.hpp"

namespace ceria::test {
namespace {

class ScanBoards : public testing::Test {
 protected:
  static constexpr std::size_t group = algorithms::tuning::group;
  static constexpr std::size_t tiles = 7;
  static constexpr std::size_t size = tiles * group * algorithms::tuning::scan_run(4);

  void SetUp() override {
    if (first_device(Api::opencl).empty()) {
      GTEST_SKIP() << "no OpenCL device";
    }
    machine.emplace(Config{.cpu_workers = 3, .devices = first_device(Api::opencl)});
    from = machine->allocate<float>(size);
    boards = machine->allocate<std::uint32_t>(2 * tiles * 2 + 1);
    exclusive_scan(*machine, from, from, Target::device);  // registers the kernel
  }

  /// On new terms, so that no post of an earlier launch is right.
  testing::AssertionResult scans_on(Target target) {
    const auto terms = random_bits<std::int32_t>(size, ++launches);
    assign(from, {terms.begin(), terms.end()});
    const Buffer<float> expected = machine->allocate<float>(size);
    const Buffer<float> to = machine->allocate<float>(size);
    exclusive_scan(*machine, from, expected, Target::cpu);
    machine->create_task(machine->find_task("ceria::scan_tiles<float>"))
        .on(target)
        .iterate(tiles * group, in(from), discard(to), out(boards), size);
    return holds(to, elements_of(expected));
  }

  std::optional<TaskManager> machine;
  Buffer<float> from;
  Buffer<std::uint32_t> boards;
  std::uint64_t launches = 0;
};

TEST_F(ScanBoards, PassBetweenTheWorkersAndADevice) {
  for (const char where : std::string_view("cdcddccdcc")) {
    ASSERT_TRUE(scans_on(where == 'c' ? Target::cpu : Target::device));
  }
}

// The first three tiles then come last, and on the other board: to the rest, they never post.
TEST_F(ScanBoards, DoNotHoldUpAGroupWhoseNeighboursStall) {
  boards.write().back() = 3;
  EXPECT_TRUE(scans_on(Target::device));
}

}  // namespace
}  // namespace ceria::test
