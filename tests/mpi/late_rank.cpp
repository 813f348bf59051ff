// The search for cycles, with thousands of receives that wait for a late rank.

#include "tests/runtime/support.hpp"

#include <ceria/mpi.hpp>

namespace {
std::atomic<int> packets_sent{0};
}

// MPI's profiling interface lets a program stand in for a call.
// NOLINTNEXTLINE(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" int MPI_Isend(const void* bytes, int count, MPI_Datatype type, int to, int tag,
                         MPI_Comm ranks, MPI_Request* request) {
  ++packets_sent;
  return PMPI_Isend(bytes, count, type, to, tag, ranks, request);
}

namespace ceria::test {
namespace {

class LateRank : public testing::Test {
 protected:
  /// Each round has its own place, so all receives wait at once, and each holds up all later sends.
  /// Rank 0 sends some rounds ahead: with one message in the ring, a busy machine takes minutes.
  void submit_rounds(int rounds) {
    const int lead = rank == 0 ? rounds / 10 : 0;
    const Buffer<int> places = manager.allocate<int>(rounds);
    for (int round = 0; round < lead; ++round) {
      ranks.send(count, next);
    }
    for (int round = 0; round < rounds; ++round) {
      ranks.receive(places.slice(round, 1), previous);
      manager.spawn([](ConstInts, Ints own) { ++own[0]; }, in(places.slice(round, 1)),
                    inout(count));
      if (round + lead < rounds) {
        ranks.send(count, next);
      }
    }
  }

  /// No message can start until the ranks have had time to search.
  template <class Submit>
  void start_late(Submit submit) {
    const auto view = count.write();
    view[0] = 0;
    submit();
    MPI_Barrier(MPI_COMM_WORLD);
    std::this_thread::sleep_for(std::chrono::seconds(rank == 0 ? 1 : 0));
  }

  template <class Submit>
  void expect_few_probes(int rounds, Submit submit) {
    packets_sent = 0;
    start_late(submit);
    EXPECT_EQ(count.read()[0], rounds);
    MPI_Barrier(MPI_COMM_WORLD);  // a send's task may end before its packet has left
    EXPECT_GE(packets_sent, rounds);
    EXPECT_LT(packets_sent, 2 * rounds) << "the probes outnumber the messages";
  }

  TaskManager manager{{.cpu_workers = 1, .devices = "none", .max_pending = 1 << 20}};
  mpi::Communicator ranks{manager, MPI_COMM_WORLD};
  const int rank = ranks.rank();
  const int next = (rank + 1) % ranks.size();
  const int previous = (rank + ranks.size() - 1) % ranks.size();
  const Buffer<int> count = manager.allocate<int>(1);
};

TEST_F(LateRank, RoundsSubmittedAheadAreNotSwampedByProbes) {
  constexpr int rounds = 10'000;
  expect_few_probes(rounds, [&] { submit_rounds(rounds); });
}

TEST_F(LateRank, RecordedRoundsAreNotSwampedByProbes) {
  constexpr int rounds = 1'000;
  const Graph graph = manager.record([&] { submit_rounds(rounds); });
  expect_few_probes(rounds, [&] { graph.replay(); });
}

TEST_F(LateRank, ACycleBeforeManyRoundsIsFound) {
  start_late([&] {
    const Buffer<int> got = manager.allocate<int>(1);
    ranks.receive(got, previous);
    manager.spawn([](ConstInts, Ints) {}, in(got), inout(count));
    ranks.send(count, next);
    submit_rounds(2'000);
  });
  EXPECT_TRUE(fails(ErrorCode::deadlock, {"submit the send"}, [&] { manager.wait(); }));
}

}  // namespace
}  // namespace ceria::test
