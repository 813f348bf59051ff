#include "TaskManager/mpi/wire.hpp"

#include <ceria/error.hpp>

#include <algorithm>
#include <array>
#include <string>
#include <utility>

namespace ceria::mpi {
namespace {

constexpr int packet_tag = 0;
constexpr int stream_tag = 1;
/// MPI counts in `int`.
constexpr std::size_t piece_bytes = std::size_t{1} << 30;
/// With more, MPI runs out of buffers, and its every call then walks the sends that wait for one.
constexpr std::size_t packets_in_flight = 256;

}  // namespace

void check(int status) {
  if (status != MPI_SUCCESS) {
    std::array<char, MPI_MAX_ERROR_STRING> reason{};
    int length = 0;
    MPI_Error_string(status, reason.data(), &length);
    throw Error(ErrorCode::io_error, std::string("an MPI call failed: ") + reason.data());
  }
}

void check_running(MPI_Comm ranks) {
  int started = 0;
  int ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  if (started == 0 || ended != 0) {
    throw Error(ErrorCode::invalid_state,
                "MPI is not running: use ceria::mpi between MPI_Init_thread, with "
                "MPI_THREAD_MULTIPLE, and MPI_Finalize");
  }
  int two_groups = 0;
  if (ranks != MPI_COMM_NULL) {
    check(MPI_Comm_test_inter(ranks, &two_groups));
  }
  if (ranks == MPI_COMM_NULL || two_groups != 0) {
    throw Error(ErrorCode::invalid_argument,
                "ceria::mpi needs an intra-communicator that this rank is in");
  }
}

Wire::Wire(MPI_Comm ranks) {
  check_running(ranks);
  int level = MPI_THREAD_SINGLE;
  check(MPI_Query_thread(&level));
  if (level < MPI_THREAD_MULTIPLE) {
    throw Error(ErrorCode::invalid_state,
                "a Communicator calls MPI from a thread of its own, which this MPI's thread level "
                "does not allow; start it by MPI_Init_thread with MPI_THREAD_MULTIPLE");
  }
  check(MPI_Comm_dup(ranks, &ranks_));
  check(MPI_Comm_rank(ranks_, &rank_));
  check(MPI_Comm_size(ranks_, &size_));
}

void Wire::close() { check(MPI_Comm_free(&ranks_)); }

bool Wire::all_agree(bool own) {
  int all = own ? 1 : 0;
  check(MPI_Allreduce(MPI_IN_PLACE, &all, 1, MPI_INT, MPI_MIN, ranks_));
  return all != 0;
}

MPI_Request* Wire::add_request(const std::shared_ptr<Transfer>& transfer) {
  ++transfer->requests;
  transfers_.push_back(transfer);
  return &requests_.emplace_back(MPI_REQUEST_NULL);
}

void Wire::post(Packet packet) {
  backlog_.push_back(std::move(packet));
  post_backlog();
}

void Wire::post_backlog() {
  for (; !backlog_.empty() && packets_ < packets_in_flight; backlog_.pop_front(), ++packets_) {
    Packet& packet = backlog_.front();
    const auto transfer = std::make_shared<Transfer>(Transfer{.packet = std::move(packet.bytes)});
    check(MPI_Isend(transfer->packet.data(), static_cast<int>(transfer->packet.size()), MPI_BYTE,
                    packet.peer, packet_tag, ranks_, add_request(transfer)));
  }
}

std::optional<Wire::Packet> Wire::take() {
  int found = 0;
  MPI_Message message = MPI_MESSAGE_NULL;
  MPI_Status status;
  check(MPI_Improbe(MPI_ANY_SOURCE, packet_tag, ranks_, &found, &message, &status));
  if (found == 0) {
    return std::nullopt;
  }
  int count = 0;
  check(MPI_Get_count(&status, MPI_BYTE, &count));
  Packet packet{status.MPI_SOURCE, std::vector<std::byte>(count)};
  // This waits at most for the peer's wire, which advances until the packet is out.
  check(MPI_Mrecv(packet.bytes.data(), count, MPI_BYTE, &message, MPI_STATUS_IGNORE));
  return packet;
}

void Wire::stream(Direction direction, int peer, std::span<std::byte> bytes,
                  std::function<void()> done) {
  const auto transfer = std::make_shared<Transfer>(Transfer{.done = std::move(done)});
  ++streams_;
  do {
    const auto count = static_cast<int>(std::min(bytes.size(), piece_bytes));
    MPI_Request* request = add_request(transfer);
    check(direction == Direction::out
              ? MPI_Isend(bytes.data(), count, MPI_BYTE, peer, stream_tag, ranks_, request)
              : MPI_Irecv(bytes.data(), count, MPI_BYTE, peer, stream_tag, ranks_, request));
    bytes = bytes.subspan(count);
  } while (!bytes.empty());
}

bool Wire::advance() {
  if (requests_.empty()) {
    return false;
  }
  int count = 0;
  ended_.resize(requests_.size());
  check(MPI_Testsome(static_cast<int>(requests_.size()), requests_.data(), &count, ended_.data(),
                     MPI_STATUSES_IGNORE));
  if (count == 0) {
    return false;
  }
  for (const int index : std::span(ended_).first(count)) {
    const std::shared_ptr<Transfer> transfer = std::move(transfers_[index]);
    if (!transfer->done) {
      --packets_;
    } else if (--transfer->requests == 0) {
      --streams_;
      transfer->done();
    }
  }
  std::erase(requests_, MPI_REQUEST_NULL);
  std::erase(transfers_, nullptr);
  post_backlog();
  return true;
}

}  // namespace ceria::mpi
