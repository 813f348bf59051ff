// Runs as ranks. Prints a line for each kind of message: the seconds that one takes through Ceria,
// those in plain MPI, and its name.

#include <ceria/mpi.hpp>

#include <algorithm>
#include <array>
#include <functional>
#include <iostream>
#include <stdexcept>
#include <vector>

namespace {

constexpr int rounds = 200;
constexpr int row = 8192;

/// The median over some runs of the slowest rank's time for one of `rounds`.
double time_of(const std::function<void()>& run) {
  std::array<double, 5> times{};
  for (double& time : times) {
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    run();
    time = (MPI_Wtime() - start) / rounds;
  }
  MPI_Allreduce(MPI_IN_PLACE, times.data(), times.size(), MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  std::ranges::sort(times);
  return times[times.size() / 2];
}

class Costs {
 public:
  /// Ranks 0 and 1 pass a count to and fro, and the first adds to it.
  void latency() {
    const auto ball = manager_.allocate<int>(1);
    int plain = 0;
    compare(
        "a message of 4 bytes, one way", 2,
        [&] {
          if (rank_ == 0) {
            manager_.spawn([](std::span<int> count) { ++count[0]; }, inout(ball));
            ranks_.send(ball, 1);
            ranks_.receive(ball, 1);
          } else if (rank_ == 1) {
            ranks_.receive(ball, 0);
            ranks_.send(ball, 0);
          }
        },
        [&] {
          plain += rank_ == 0 ? 1 : 0;
          for (int sender = 0; sender < 2 && rank_ < 2; ++sender) {
            if (rank_ == sender) {
              MPI_Send(&plain, 1, MPI_INT, 1 - rank_, 0, MPI_COMM_WORLD);
            } else {
              MPI_Recv(&plain, 1, MPI_INT, sender, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            }
          }
        });
    require(ball.read()[0] == plain);
  }

  /// Each exchange follows a task that reads the halos of the last, as a time step does.
  void halos() {
    const auto part =
        ranks_.distribute(ranks_.size(), {.stride = row, .halo = 1, .periodic = true});
    const auto step = [rank = rank_](std::span<float> rows) {
      rows[row] = (rows[0] + rows[2 * row]) / 2 + static_cast<float>(rank);
    };
    const auto cells = manager_.allocate<float>(part.size());
    std::vector<float> plain(part.size());
    const auto shift = [&](int way) {
      const int size = ranks_.size();
      MPI_Sendrecv(&plain[row], row, MPI_FLOAT, (rank_ + size + way) % size, 0,
                   &plain[(1 - way) * row], row, MPI_FLOAT, (rank_ + size - way) % size, 0,
                   MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    };
    compare(
        "a halo exchange of 8192 floats each way", 1,
        [&] {
          manager_.spawn(step, inout(cells));
          ranks_.exchange_halos(cells, part);
        },
        [&] { step(plain), shift(1), shift(-1); });
    require(std::ranges::equal(cells.read(), plain));
  }

  void all_reduce() {
    const auto cell = manager_.allocate<int>(1);
    manager_.fill(cell, rank_);
    int plain = rank_;
    compare(
        "an all-reduce of one number", 1, [&] { ranks_.all_reduce(cell, ceria::maximum); },
        [&] { MPI_Allreduce(MPI_IN_PLACE, &plain, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD); });
    require(cell.read()[0] == plain);
  }

 private:
  static void require(bool right) {
    if (!right) {
      throw std::runtime_error("the result differs from plain MPI's");
    }
  }

  void compare(const char* name, int in_a_round, const std::function<void()>& tasks,
               const std::function<void()>& plain) {
    const ceria::Graph graph = manager_.record(tasks);
    const double ours = time_of([&] { graph.replay(rounds).wait(); });
    const double theirs = time_of([&] {
      for (int round = 0; round < rounds; ++round) {
        plain();
      }
    });
    if (rank_ == 0) {
      std::cout << ours / in_a_round << ' ' << theirs / in_a_round << ' ' << name << '\n';
    }
  }

  ceria::TaskManager manager_{ceria::mpi::share_node(MPI_COMM_WORLD, {.devices = "none"})};
  ceria::mpi::Communicator ranks_{manager_, MPI_COMM_WORLD};
  int rank_ = ranks_.rank();
};

}  // namespace

int main(int argc, char** argv) {
  int level = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
  try {
    Costs costs;
    costs.latency();
    costs.halos();
    costs.all_reduce();
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
  MPI_Finalize();
}
