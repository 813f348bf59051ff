// Tests that every rank of a job runs together. They need at least two ranks.

#include "tests/runtime/support.hpp"

#include <ceria/detail/thread.hpp>
#include <ceria/mpi.hpp>

#include <sys/mman.h>
#include <unistd.h>

#include <climits>
#include <cmath>
#include <cstring>

namespace ceria::test {
namespace {

/// Elements of a message that travels in one packet, and of one that is streamed.
constexpr std::array<std::size_t, 2> both_sizes{3, 50'000};

class Ranks : public testing::Test {
 protected:
  Buffer<int> filled(std::size_t size, int value) {
    Buffer<int> buffer = manager.allocate<int>(size);
    manager.fill(buffer, value);
    return buffer;
  }
  Buffer<int> spoiled(std::size_t size) {
    Buffer<int> buffer = manager.allocate<int>(size);
    manager.spawn([](Ints) { throw Boom("bad cell"); }, out(buffer));
    return buffer;
  }
  static testing::AssertionResult all_are(int value, const Buffer<int>& buffer) {
    const auto view = buffer.read();
    return testing::AssertionResult(std::ranges::count(view, value) == std::ssize(view))
           << "the first is " << view[0] << ", and all should be " << value;
  }
  static void add_one(Ints values) {
    std::ranges::for_each(values, [](int& value) { ++value; });
  }

  TaskManager manager{{.cpu_workers = 1, .devices = "none", .max_pending = 1024}};
  mpi::Communicator ranks{manager, MPI_COMM_WORLD};
  const int rank = ranks.rank();
  const int next = (rank + 1) % ranks.size();
  const int previous = (rank + ranks.size() - 1) % ranks.size();
};

class Messages : public Ranks {};
class Together : public Ranks {};
class Huge : public Ranks {};
class Cycles : public Ranks {
 protected:
  testing::AssertionResult deadlocks() {
    return fails(ErrorCode::deadlock, {"receive from rank", "submit the send"},
                 [&] { manager.wait(); });
  }
};

TEST_F(Messages, MatchInTheOrderOfSubmissionNotOfReadiness) {
  for (const std::size_t size : both_sizes) {
    const std::array sent{filled(size, 1), filled(size, 2), filled(size, 3)};
    const std::array got{filled(size, 0), filled(size, 0), filled(size, 0)};
    {
      // The first send and the second receive become ready only after the third has arrived.
      const auto late_send = sent[0].write();
      const auto late_receive = got[1].write();
      Task last;
      for (int i = 0; i < 3; ++i) {
        ranks.send(sent[i], next);
        last = ranks.receive(got[i], previous);
      }
      last.wait();
    }
    for (int i = 0; i < 3; ++i) {
      EXPECT_TRUE(all_are(i + 1, got[i]));
    }
  }
}

TEST_F(Messages, PassOneBufferRoundARing) {
  for (const std::size_t size : both_sizes) {
    const Buffer<int> buffer = filled(size, rank);
    ranks.send(buffer, next, INT_MAX);
    ranks.receive(buffer, previous, INT_MAX);
    EXPECT_TRUE(all_are(previous, buffer));
  }
  ranks.send(filled(0, 0), rank);
  ranks.receive(filled(0, 0), rank).wait();
}

TEST_F(Messages, AnyNumberMayBeOutstanding) {
  constexpr int count = 5'000;  // well past this manager's max_pending
  std::vector<int> sent = counting(count);
  std::vector<int> got(count);
  const Buffer<int> from = manager.borrow(sent);
  const Buffer<int> to = manager.borrow(got);
  for (int i = 0; i < count; ++i) {
    ranks.receive(to.slice(i, 1), previous, i % 3);
  }
  EXPECT_TRUE(all_are(7, filled(1, 7))) << "the only worker is free";
  for (int i = 0; i < count; ++i) {
    ranks.send(from.slice(i, 1), next, i % 3);
  }
  manager.wait();
  EXPECT_EQ(got, sent);
}

TEST_F(Messages, ReplaysMixWithOtherMessages) {
  for (const std::size_t size : both_sizes) {
    const Buffer<int> buffer = filled(size, 1000 * rank);
    const auto pass_on = [&] {
      manager.spawn(add_one, inout(buffer));
      ranks.send(buffer, next);
      ranks.receive(buffer, previous);
    };
    const Graph once = manager.record(pass_on);
    const Graph thrice = manager.record([&] { once.replay(3); });
    const int rounds = 6 * ranks.size();
    if (rank == 0) {
      thrice.replay(rounds / 3);
    } else {
      once.replay(4);
      pass_on();
      once.replay(rounds - 5);
    }
    EXPECT_TRUE(all_are(1000 * rank + rounds, buffer));
  }
}

TEST_F(Messages, AMismatchFailsOnlyItsReceive) {
  for (const std::size_t size : both_sizes) {
    for (int value = 0; value < 4; ++value) {
      ranks.send(filled(size, value), next, 5);
    }
    const std::string has = "has " + std::to_string(size) + " int32";
    for (const std::size_t wrong : {size - 1, size + 1}) {
      const std::string takes = "(tag 5) takes " + std::to_string(wrong) + " int32";
      EXPECT_TRUE(fails(ErrorCode::invalid_argument, {takes.c_str(), has.c_str()},
                        [&] { ranks.receive(filled(wrong, 0), previous, 5).wait(); }));
    }
    EXPECT_TRUE(fails(ErrorCode::invalid_argument, {"float", "int32"},
                      [&] { ranks.receive(manager.allocate<float>(size), previous, 5).wait(); }));
    const Buffer<int> right = filled(size, 0);
    ranks.receive(right, previous, 5);
    EXPECT_TRUE(all_are(3, right));
  }
}

TEST_F(Messages, AFailedSenderFailsItsReceiverAndNoOther) {
  const std::string origin = "rank " + std::to_string(previous) + " failed";
  for (const std::size_t size : both_sizes) {
    const Task skipped = ranks.send(spoiled(size), next);
    ranks.send(filled(size, 4), next);
    const std::array got{filled(size, 0), filled(size, 0)};
    ranks.receive(got[0], previous);
    ranks.receive(got[1], previous);
    EXPECT_TRUE(
        fails(ErrorCode::remote_failure, {origin.c_str(), "bad cell"}, [&] { contents(got[0]); }));
    EXPECT_TRUE(all_are(4, got[1]));
    EXPECT_THROW(skipped.wait(), Boom);
  }
}

TEST_F(Messages, CancelledOnesKeepTheirPlaces) {
  for (const std::size_t size : both_sizes) {
    const Buffer<int> held = filled(size, 1);
    const Graph sending = manager.record([&] { ranks.send(held, next); });
    {
      const auto view = held.write();
      EXPECT_TRUE(ranks.send(held, next).cancel());
      EXPECT_TRUE(sending.replay(2).cancel());
      EXPECT_TRUE(ranks.receive(held, previous, 1).cancel());
    }
    const Buffer<int> got = filled(size, 0);
    for (int i = 0; i < 3; ++i) {
      EXPECT_TRUE(fails(ErrorCode::remote_failure, {"cancelled"},
                        [&] { ranks.receive(got, previous).wait(); }));
    }
    ranks.send(filled(size, 8), next, 1);
    for (const int tag : {0, 1}) {
      ranks.send(filled(size, 9), next, tag);
      ranks.receive(got, previous, tag);
      EXPECT_TRUE(all_are(9, got));
    }
  }
}

TEST_F(Messages, ClosingFailsWhatCanNeverComeAndDropsWhatNobodyWants) {
  const Buffer<int> buffer = filled(both_sizes[1], 0);
  Task orphan;
  Graph graph;
  {
    mpi::Communicator brief(manager, MPI_COMM_WORLD);
    brief.send(buffer, next, 1);
    orphan = brief.receive(filled(1, 0), previous, 2);
    graph = manager.record([&] { brief.send(buffer, next); });
  }
  EXPECT_TRUE(fails(ErrorCode::remote_failure, {"closed", "tag 2"}, [&] { orphan.wait(); }));
  EXPECT_TRUE(fails(ErrorCode::invalid_state, {"is gone"}, [&] { graph.replay().wait(); }));
}

TEST_F(Messages, MistakesAreNamedAtSubmission) {
  const Buffer<int> buffer = filled(4, 0);
  constexpr ErrorCode code = ErrorCode::invalid_argument;
  EXPECT_TRUE(fails(code, {"rank 99"}, [&] { ranks.send(buffer, 99); }));
  EXPECT_TRUE(fails(code, {"rank -1"}, [&] { ranks.receive(buffer, -1); }));
  EXPECT_TRUE(fails(code, {"tag -1"}, [&] { ranks.send(buffer, 0, -1); }));
  EXPECT_TRUE(fails(code, {"too few"}, [&] { return ranks.distribute(1, {.halo = 1}); }));
  EXPECT_TRUE(fails(code, {"4 elements"}, [&] { ranks.exchange_halos(buffer, {.rows = 5}); }));
  EXPECT_TRUE(fails(code, {"communicator"}, [] { mpi::share_node(MPI_COMM_NULL); }));
  EXPECT_TRUE(fails(code, {"never given memory"}, [&] { ranks.send(Buffer<int>(), next); }));
  EXPECT_TRUE(fails(ErrorCode::remote_failure, {"never given memory"},
                    [&] { ranks.receive(buffer, previous).wait(); }));
}

TEST_F(Cycles, AReceiveBeforeItsSendIsADeadlockOnOneRankAndRoundARing) {
  for (const auto& [from, to] : {std::pair{rank, rank}, {previous, next}}) {
    for (const std::size_t size : both_sizes) {
      const Buffer<int> buffer = filled(size, 1);
      ranks.receive(buffer, from);
      ranks.send(buffer, to);
      EXPECT_TRUE(deadlocks());
      const Buffer<int> got = filled(size, 0);
      ranks.receive(got, from);
      ranks.send(filled(size, 5), to);
      EXPECT_TRUE(all_are(5, got)) << "later messages go on";
    }
  }
}

TEST_F(Cycles, OtherTasksMayLieBetween) {
  const std::array buffers{filled(3, 1), filled(3, 1), filled(3, 1)};
  ranks.receive(buffers[0], rank);
  const Task copy = manager.spawn([](ConstInts, Ints) {}, in(buffers[0]), out(buffers[1]));
  manager.create_task(add_one).wait_for(copy).spawn(inout(buffers[2]));
  ranks.send(buffers[2].slice(0, 3), rank);
  EXPECT_TRUE(deadlocks());
}

TEST_F(Cycles, TheMessagesMayBeRecorded) {
  for (const auto& [from, to] : {std::pair{rank, rank}, {previous, next}}) {
    const Buffer<int> buffer = filled(3, 1);
    const Graph graph = manager.record([&, from = from, to = to] {
      ranks.receive(buffer, from);
      manager.spawn(add_one, inout(buffer));
      ranks.send(buffer, to);
    });
    graph.replay(3);
    EXPECT_TRUE(deadlocks());
  }
}

TEST_F(Cycles, ASlowSenderIsNoDeadlock) {
  const Buffer<int> buffer = filled(3, 0);
  const auto pass_round = [&] {
    if (rank == 0) {
      manager.spawn([](Ints) { std::this_thread::sleep_for(std::chrono::milliseconds(700)); },
                    inout(buffer));
      ranks.send(buffer, next);
    }
    ranks.receive(buffer, previous);
    manager.spawn(add_one, inout(buffer));
    if (rank != 0) {
      ranks.send(buffer, next);
    }
  };
  pass_round();
  const Graph once = manager.record(pass_round);
  manager.record([&] { once.replay(2); }).replay();
  EXPECT_TRUE(all_are(rank == 0 ? 3 * ranks.size() : 2 * ranks.size() + rank, buffer));
}

TEST_F(Together, ANanOnAnyRankIsTheResultOfAnAllReduce) {
  const auto check = [&]<class T>(T own) {
    for (const Reduction reduction : {sum, minimum, maximum}) {
      std::vector<T> values(ranks.size() + 1, own);
      values[rank] = NAN;
      ranks.all_reduce(manager.borrow(values), reduction);
      EXPECT_EQ(std::ranges::count_if(values, [](T value) { return std::isnan(value); }),
                ranks.size());
      EXPECT_FALSE(std::isnan(values.back()));
    }
  };
  check(static_cast<float>(rank));
  check(static_cast<double>(rank));
}

TEST_F(Together, ARankThatCannotStartItsThreadTellsTheOthers) {
  detail::Thread::fail_starts(rank == 1 ? 1 : 0);
  EXPECT_TRUE(fails(ErrorCode::out_of_memory, {"ceria-mpi"},
                    [&] { const mpi::Communicator second(manager, MPI_COMM_WORLD); }));
}

TEST_F(Together, AllReduceWorksOnEveryNumberOfRanks) {
  for (int count = 1; count <= ranks.size(); ++count) {
    MPI_Comm some = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, rank < count ? 0 : MPI_UNDEFINED, rank, &some);
    if (some == MPI_COMM_NULL) {
      continue;
    }
    mpi::Communicator group(manager, some);
    MPI_Comm_free(&some);
    for (const std::size_t size : both_sizes) {
      const std::array values{filled(size, 1 << rank), filled(size, 9 - rank), filled(size, rank)};
      manager.record([&] { group.all_reduce(values[0], sum); }).replay(2);
      group.all_reduce(values[1], minimum);
      group.all_reduce(values[2], maximum);
      EXPECT_TRUE(all_are(((1 << count) - 1) * count, values[0]));
      EXPECT_TRUE(all_are(10 - count, values[1]));
      EXPECT_TRUE(all_are(count - 1, values[2]));
    }
  }
}

TEST_F(Together, AFailureInAnAllReduceReachesEveryRank) {
  for (int culprit = 0; culprit < ranks.size(); ++culprit) {
    const bool guilty = rank == culprit;
    const Task failed = ranks.all_reduce(guilty ? spoiled(2) : filled(2, 1), sum);
    try {
      failed.wait();
      ADD_FAILURE() << "nothing was thrown";
    } catch (const std::exception& error) {
      EXPECT_NE(std::strstr(error.what(), "bad cell"), nullptr) << error.what();
    }
    EXPECT_THROW(ranks.all_reduce(filled(guilty ? 3 : 2, 1), sum).wait(), Error);
    EXPECT_THROW(ranks.all_reduce(filled(2, 1), guilty ? minimum : sum).wait(), Error);
  }
  const Buffer<int> ones = filled(2, 1);
  ranks.all_reduce(ones, sum);
  EXPECT_TRUE(all_are(ranks.size(), ones));
  EXPECT_NO_THROW(manager.wait()) << "each returned task has reported its only failure";
}

TEST_F(Together, AnAllReduceOfSpoiledDataAddsNoFailureOfItsOwn) {
  for (const std::size_t size : both_sizes) {
    EXPECT_THROW(ranks.all_reduce(spoiled(size), sum).wait(), Boom);
  }
  EXPECT_NO_THROW(manager.wait());
}

TEST_F(Together, HalosHoldTheNeighboursRows) {
  const int rows = 2 * ranks.size() + 1;
  for (const bool periodic : {false, true}) {
    const mpi::Part part = ranks.distribute(rows, {.stride = 3, .halo = 2, .periodic = periodic});
    EXPECT_EQ(part.first, rank == 0 ? 0U : 2U * rank + 1);
    EXPECT_EQ(part.front, periodic || rank != 0 ? 2U : 0U);
    EXPECT_EQ(part.back, periodic || next != 0 ? 2U : 0U);
    const Buffer<int> buffer = filled(part.size(), -1);
    manager.spawn([&](Ints own) { std::iota(own.begin(), own.end(), 3 * part.first); },
                  out(part.own(buffer)));
    ranks.exchange_halos(buffer, part);
    std::vector<int> expected(part.size());
    for (std::size_t i = 0; i < expected.size(); ++i) {
      expected[i] = static_cast<int>((3 * (rows + part.first - part.front) + i) % (3 * rows));
    }
    EXPECT_EQ(contents(buffer), expected);
  }
}

TEST_F(Together, RanksShareTheNodeUnlessTold) {
  const Config config = mpi::share_node(MPI_COMM_WORLD, {.devices = "none", .trace = "a/run.json"});
  std::int64_t workers = config.cpu_workers.value();
  MPI_Allreduce(MPI_IN_PLACE, &workers, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
  EXPECT_LE(workers, std::max<std::int64_t>(usable_cores(), ranks.size()));
  EXPECT_GT(workers + ranks.size(), static_cast<std::int64_t>(usable_cores()));
  EXPECT_EQ(config.trace, "a/run.rank" + std::to_string(rank) + ".json");
  EXPECT_EQ(mpi::share_node(MPI_COMM_SELF, {.devices = "none", .trace = "a/run.json"}).trace,
            config.trace);
  EXPECT_EQ(mpi::share_node(MPI_COMM_WORLD, cpu_only(7)).cpu_workers, 7);
}

/// Zeroed memory in which only the 4 MiB around each whole GiB are pages of their own. The rest
/// repeats the same few, so that a huge message needs little.
std::span<char> map_sparsely(std::size_t size) {
  constexpr std::size_t chunk = std::size_t{2} << 20;
  constexpr int access = PROT_READ | PROT_WRITE;
  auto* start = static_cast<char*>(mmap(nullptr, size, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  const int file = memfd_create("repeated", 0);
  EXPECT_EQ(ftruncate(file, chunk), 0);
  for (std::size_t index = 0; (index + 1) * chunk < size; ++index) {
    if ((index + 1) % 512 > 1) {
      EXPECT_NE(mmap(start + index * chunk, chunk, access, MAP_SHARED | MAP_FIXED, file, 0),
                MAP_FAILED);
    }
  }
  close(file);
  return {start, size};
}

TEST_F(Huge, AMessagePast2GiBArrivesWhole) {
  constexpr std::size_t gib = std::size_t{1} << 30;
  const std::span<char> memory = map_sparsely(2 * gib + 12345);
  const std::array<std::size_t, 6> marks{0, gib - 1, gib, 2 * gib - 1, 2 * gib, memory.size() - 1};
  for (std::size_t i = 0; rank == 0 && i < marks.size(); ++i) {
    memory[marks[i]] = static_cast<char>(i + 1);
  }
  if (rank == 1) {
    ranks.receive(manager.wrap(memory), 0);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) {
    ranks.send(manager.wrap(memory), 1);
  }
  manager.wait();
  for (std::size_t i = 0; i < marks.size(); ++i) {
    EXPECT_EQ(memory[marks[i]], static_cast<char>(i + 1));
  }
}

TEST(SingleThreaded, IsRefusedWithTheLevelThatIsNeeded) {
  TaskManager manager{cpu_only(1)};
  EXPECT_TRUE(fails(ErrorCode::invalid_state, {"thread level", "MPI_THREAD_MULTIPLE"},
                    [&] { const mpi::Communicator ranks(manager, MPI_COMM_WORLD); }));
  MPI_Finalize();
  EXPECT_TRUE(fails(ErrorCode::invalid_state, {"MPI is not running"},
                    [&] { const mpi::Communicator ranks(manager, MPI_COMM_WORLD); }));
}

}  // namespace
}  // namespace ceria::test

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  const bool single = GTEST_FLAG_GET(filter).starts_with("SingleThreaded");
  int level = 0;
  MPI_Init_thread(&argc, &argv, single ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE, &level);
  const int status = RUN_ALL_TESTS();
  if (!single) {
    MPI_Finalize();
  }
  return status;
}
