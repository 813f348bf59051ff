#pragma once

#include <mpi.h>

#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

namespace ceria::mpi {

/// Throws unless an MPI call succeeded. By default MPI ends the job itself instead.
void check(int status);

/// Throws unless MPI is running and `ranks` is a communicator within one group.
void check_running(MPI_Comm ranks);

/// Bytes between ranks, on a private copy of a communicator. One thread uses it at a time.
class Wire {
 public:
  struct Packet {
    int peer = 0;
    std::vector<std::byte> bytes;
  };
  enum class Direction { out, in };

  explicit Wire(MPI_Comm ranks);
  Wire(const Wire&) = delete;
  Wire& operator=(const Wire&) = delete;

  /// Frees the communicator. Unlike the destructor, this needs MPI to be running.
  void close();

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }

  /// Whether every rank passes true. Collective, and it waits.
  bool all_agree(bool own);

  /// Small messages that nobody has to expect. Those of one peer keep their order.
  void post(Packet packet);
  std::optional<Packet> take();

  /// Moves any number of bytes in place. Both ends must start their streams in the same order.
  void stream(Direction direction, int peer, std::span<std::byte> bytes,
              std::function<void()> done);

  /// Looks at what is under way, and calls `done` of the streams that have ended.
  /// Returns whether anything has.
  bool advance();

  [[nodiscard]] bool idle() const { return requests_.empty(); }
  [[nodiscard]] bool streaming() const { return streams_ != 0; }

 private:
  /// What requests share: a stream has one for each piece.
  struct Transfer {
    std::size_t requests = 0;
    std::vector<std::byte> packet{};
    std::function<void()> done{};
  };
  MPI_Request* add_request(const std::shared_ptr<Transfer>& transfer);
  void post_backlog();

  MPI_Comm ranks_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 0;
  std::vector<MPI_Request> requests_;
  std::vector<std::shared_ptr<Transfer>> transfers_;  ///< one for each request
  std::vector<int> ended_;
  std::deque<Packet> backlog_;  ///< not yet given to MPI
  std::size_t packets_ = 0;
  std::size_t streams_ = 0;
};

}  // namespace ceria::mpi
