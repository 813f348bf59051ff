#include "TaskManager/mpi/shares.hpp"
#include "tests/examples/needs_compiler.hpp"
#include "tests/support/mpirun.hpp"

#include <gtest/gtest.h>
#include <ceria/ceria.hpp>

namespace ceria::test {
namespace {

using Words = std::vector<std::string>;

class Mpi : public testing::Test {
 protected:
  void SetUp() override {
    if (find_program("mpirun").empty()) {
      GTEST_SKIP() << "there is no mpirun";
    }
  }

  /// Runs a suite of ranks.cpp.
  static void expect_passes(int ranks, const std::string& suite) {
    const RunResult result =
        run_ranks(ranks, {"mpi_ranks", "--gtest_color=no", "--gtest_filter=" + suite + ".*"});
    EXPECT_EQ(result.status, 0) << result.out << result.err;
    EXPECT_NE(result.out.find("OK ] " + suite), std::string::npos) << result;
  }
};

TEST_F(Mpi, MessagesBetweenThreeRanks) { expect_passes(3, "Messages"); }
TEST_F(Mpi, CollectivesOfFiveRanks) { expect_passes(5, "Together"); }
TEST_F(Mpi, CyclesOfOneRank) { expect_passes(1, "Cycles"); }
TEST_F(Mpi, CyclesOfThreeRanks) { expect_passes(3, "Cycles"); }
TEST_F(Mpi, ALateRankOfTwo) { expect_passes(2, "LateRank"); }
TEST_F(Mpi, ALateRankOfThree) { expect_passes(3, "LateRank"); }
TEST_F(Mpi, AMessagePast2GiB) { expect_passes(2, "Huge"); }
TEST_F(Mpi, TheThreadLevelIsChecked) { expect_passes(1, "SingleThreaded"); }

class MpiHeat : public Mpi {
 protected:
  void SetUp() override {
    Mpi::SetUp();
    if (find_program("heat").empty()) {
      GTEST_SKIP() << "the examples are not built";
    }
  }

  [[nodiscard]] Words heat(const std::string& pictures, const Words& more) const {
    Words words{"heat", "--width", "263", "--height", "131", "--steps", "41", "--every", "15"};
    words.insert(words.end(), {"--snapshots", folder / pictures});
    words.insert(words.end(), more.begin(), more.end());
    return words;
  }

  void expect_result_of_one(const Words& placement) const {
    const RunResult one = run_program(heat("one", {"--devices", "none"}));
    const RunResult four = run_ranks(4, heat("four", placement));
    ASSERT_EQ(four.status, 0) << four;
    EXPECT_EQ(four.out, one.out);
    EXPECT_TRUE(read_file(folder / "four/heat-000041.png") ==
                read_file(folder / "one/heat-000041.png"));
  }

  TemporaryFolder folder;
};

TEST_F(MpiHeat, FourRanksGiveTheResultOfOne) {
  NEEDS_COMPILER();
  expect_result_of_one({"--devices", "none"});
}

TEST_F(MpiHeat, FourRanksOnDevicesGiveTheResultOfOne) {
  NEEDS_COMPILER();
  if (devices().empty()) {
    GTEST_SKIP() << "there is no device";
  }
  expect_result_of_one({"--on", "device"});
}

TEST_F(MpiHeat, EachRankHasOneTraceNamedAfterIt) {
  NEEDS_COMPILER();
  const RunResult result = run_ranks(2, heat("pictures", {"--devices", "none"}), 90,
                                     {.environment = {{"CERIA_TRACE", folder / "run.json"}}});
  ASSERT_EQ(result.status, 0) << result;
  for (const char* name : {"run.rank0.json", "run.rank1.json"}) {
    EXPECT_NE(read_file(folder / name).find("heat_step"), std::string::npos) << name;
  }
}

TEST_F(MpiHeat, AFailureOnOneRankEndsThemAll) {
  NEEDS_COMPILER();
  folder.write("file", "");
  const RunResult result = run_ranks(3, heat("file/pictures", {"--devices", "none"}));
  EXPECT_EQ(result.status, 1) << result;
  EXPECT_NE(result.err.find("cannot make the folder"), std::string::npos) << result;
}

TEST(NodeShares, EachCoreGoesToOneRankThatMayUseIt) {
  const std::vector<mpi::CoreSet> allowed{0x1F, 0x1F, 0xF00, 0x1000, 0x1000};
  const std::vector<std::size_t> expected{3, 2, 4, 1, 1};
  for (std::size_t rank = 0; rank < allowed.size(); ++rank) {
    EXPECT_EQ(mpi::count_share(allowed, rank), expected[rank]);
  }
}

TEST(NodeShares, ACardGoesWithAllItsApisAndIsCappedWhenShared) {
  const auto device = [](const char* id, const char* uuid, DeviceType type = DeviceType::gpu) {
    DeviceInfo info;
    info.id = id;
    info.uuid = uuid;
    info.type = type;
    info.memory = 1000;
    return info;
  };
  const auto cards =
      mpi::find_cards({device("opencl:0", "", DeviceType::cpu), device("opencl:1", "a"),
                       device("opencl:2", "b"), device("cuda:0", "b"), device("cuda:1", "a")});
  const auto share = [&](std::size_t rank, std::size_t ranks) {
    const mpi::CardShare dealt = mpi::deal_cards(cards, rank, ranks);
    return dealt.ids + ' ' + std::to_string(dealt.memory);
  };
  EXPECT_EQ(share(0, 1), "opencl:1,cuda:1,opencl:2,cuda:0 0");
  EXPECT_EQ(share(1, 2), "opencl:2,cuda:0 0");
  EXPECT_EQ(share(1, 3), "opencl:2,cuda:0 0");
  EXPECT_EQ(share(2, 3), "opencl:1,cuda:1 400");
}

TEST(NodeShares, CardsWithoutAUuidAreToldApartByTheirAddress) {
  const auto device = [](const char* id, const char* platform, const char* address) {
    DeviceInfo info;
    info.id = id;
    info.platform = platform;
    info.pci_address = address;
    return info;
  };
  // What two ranks see, each of which was given a card of its own.
  EXPECT_NE(mpi::find_cards({device("opencl:0", "AMD", "c1:00.0")}).at(0).identity(),
            mpi::find_cards({device("opencl:0", "AMD", "c6:00.0")}).at(0).identity());
  const auto cards =
      mpi::find_cards({device("opencl:0", "AMD", "c1:00.0"), device("opencl:1", "AMD", "c6:00.0"),
                       device("opencl:2", "rusticl", "0000:c6:00.0")});
  ASSERT_EQ(cards.size(), 2U);
  EXPECT_EQ(cards[1].ids, "opencl:1,opencl:2");
}

}  // namespace
}  // namespace ceria::test
