#include "tests/examples/example.hpp"

#include <algorithm>

namespace ceria::test {
namespace {

class Simulation : public Example {
 protected:
  [[nodiscard]] std::string output_of(const Words& words) const {
    const RunResult result = run(words);
    EXPECT_EQ(result.status, 0) << result;
    return result.out;
  }
};

// The values are those that the TeaLeaf benchmark publishes.
TEST_F(Simulation, ImplicitHeatAgreesWithTeaLeaf) {
  NEEDS_COMPILER();
  for (const auto& [cells, published] :
       {std::pair("10", 157.55084183279294), std::pair("250", 106.27221178646569)}) {
    EXPECT_NEAR(std::stod(output_of({"implicit_heat", "--cells", cells})) / published, 1, 1e-9);
  }
}

TEST_F(Simulation, BothPrintTheSameOnAnyNumberOfWorkers) {
  NEEDS_COMPILER();
  for (const Words& words : {Words{"implicit_heat", "--cells", "101"},
                             Words{"particles", "--particles", "3000", "--steps", "40"}}) {
    EXPECT_EQ(output_of(words + cpu_alone + Words{"--cpu", "1"}),
              output_of(words + cpu_alone + Words{"--cpu", "5"}));
  }
}

TEST_F(Simulation, BothPrintTheWorkersDigitsOnCuda) {
  NEEDS_COMPILER();
  if (std::ranges::count(devices(), Api::cuda, &DeviceInfo::api) == 0) {
    GTEST_SKIP() << "no such device";
  }
  for (const Words& words : {Words{"implicit_heat"}, Words{"particles"}}) {
    const std::string on_workers = output_of(words + cpu_alone);
    EXPECT_EQ(output_of(words + Words{"--on", "device"}), on_workers);
    EXPECT_EQ(output_of(words), on_workers);
  }
}

TEST_F(Simulation, ParticlesLeave) {
  NEEDS_COMPILER();
  const int left = std::stoi(output_of({"particles", "--particles", "500"}));
  EXPECT_GT(left, 0);
  EXPECT_LT(left, 450);
}

}  // namespace
}  // namespace ceria::test
