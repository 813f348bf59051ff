#include "TaskManager/mpi/channels.hpp"

#include <bit>

namespace ceria::mpi {
namespace {

[[noreturn]] void refuse(const std::string& why) { throw Error(ErrorCode::invalid_argument, why); }

void check_address(const char* call, int peer, int ranks, int tag = 0) {
  if (peer < 0 || peer >= ranks) {
    refuse(std::string(call) + " names rank " + std::to_string(peer) +
           ", but the communicator has the ranks 0 to " + std::to_string(ranks - 1));
  }
  if (tag < 0) {
    refuse(std::string(call) + " has the tag " + std::to_string(tag) + "; tags start at 0");
  }
}

}  // namespace

struct __attribute__((visibility("hidden"))) Communicator::State : Channels {
  using Channels::Channels;
};

Communicator::Communicator(TaskManager& manager, MPI_Comm ranks)
    : state_(std::make_unique<State>(manager, ranks)) {}

Communicator::~Communicator() = default;

int Communicator::rank() const { return state_->rank(); }

int Communicator::size() const { return state_->size(); }

Task Communicator::send_bytes(const Buffer<const std::byte>& bytes, Shape shape, int to, int tag) {
  check_address("send", to, size(), tag);
  return state_->send(bytes, shape, to, tag);
}

Task Communicator::receive_bytes(const Buffer<std::byte>& bytes, Shape shape, int from, int tag) {
  check_address("receive", from, size(), tag);
  return state_->receive(bytes, shape, from, tag);
}

// Recursive doubling over ordinary messages, which carry a failure or a mismatch to every rank.
// MPI's own collectives would wait for ever for a rank that has left.
//
// Each receive waits for the task before it, so the first failure on a rank skips all the rest. It
// is then the only one, and the returned task reports it.
Task Communicator::reduce_bytes(const Buffer<std::byte>& bytes, Shape shape,
                                detail::Combine combine) {
  TaskManager& manager = state_->manager();
  if (size() == 1) {
    return manager.create_task([](std::span<std::byte>) {}).name("all-reduce").spawn(inout(bytes));
  }
  // Ranks past the greatest power of two leave the work to a partner.
  const auto paired = static_cast<int>(std::bit_floor(static_cast<unsigned>(size())));
  if (rank() >= paired) {
    const Task sent = state_->send(bytes, shape, rank() - paired, reduce_tag);
    return state_->receive(bytes, shape, rank() - paired, reduce_tag, sent);
  }
  const Buffer<std::byte> theirs =
      manager.allocate<std::uint64_t>(bytes.size() / sizeof(std::uint64_t) + 1, Usage::scratch)
          .as<std::byte>()
          .slice(0, bytes.size());
  // This is skipped if the operand is spoiled. So is the first send, but a large one ends promptly
  // only if the other rank's receive has begun.
  Task last = manager.create_task([](std::span<const std::byte>) {})
                  .name("all-reduce")
                  .priority(message_priority)
                  .spawn(in(bytes));
  const auto take_in = [&](int peer) {
    // The lower rank's operand comes first on both, so that both get the same bits.
    const auto step = [=, lower = rank() < peer](std::span<std::byte> own,
                                                 std::span<const std::byte> other) {
      combine(shape, lower ? own.data() : other.data(), lower ? other.data() : own.data(),
              own.data());
    };
    const Task arrival = state_->receive(theirs, shape, peer, reduce_tag, last);
    last = manager.create_task(step)
               .name("all-reduce")
               .wait_for(arrival)
               .spawn(inout(bytes), in(theirs));
  };
  const bool has_partner = rank() + paired < size();
  if (has_partner) {
    take_in(rank() + paired);
  }
  for (int distance = 1; distance < paired; distance *= 2) {
    state_->send(bytes, shape, rank() ^ distance, reduce_tag);
    take_in(rank() ^ distance);
  }
  if (has_partner) {
    state_->send(bytes, shape, rank() + paired, reduce_tag);
  }
  return last;
}

Part Communicator::distribute(Size rows, BlockOptions options) const {
  return distribute(rows, options, rank());
}

Part Communicator::distribute(Size rows, BlockOptions options, int owner) const {
  check_address("distribute", owner, size());
  const auto index = static_cast<std::size_t>(owner);
  const std::size_t least = rows / size();
  const std::size_t longer = rows % size();
  const std::size_t halo = options.halo;
  if (least < halo && (size() > 1 || options.periodic)) {
    refuse(std::to_string(rows) + " rows are too few for " + std::to_string(size()) +
           " ranks: each needs at least the halo's " + std::to_string(halo));
  }
  std::size_t elements = 0;
  if (options.stride == 0 ||
      __builtin_mul_overflow(std::size_t{rows}, std::size_t{options.stride}, &elements) ||
      elements > PTRDIFF_MAX / 3) {
    refuse("no array has " + std::to_string(rows) + " rows with a stride of " +
           std::to_string(options.stride));
  }
  return {.first = index * least + std::min(index, longer),
          .rows = least + (index < longer ? 1 : 0),
          .front = options.periodic || owner > 0 ? halo : 0,
          .back = options.periodic || owner + 1 < size() ? halo : 0,
          .stride = options.stride};
}

void Communicator::exchange_bytes(const Buffer<std::byte>& bytes, Shape shape, const Part& part) {
  if (bytes.size() != part.size() * shape.element_size) {
    refuse("exchange_halos has a buffer of " + std::to_string(bytes.size() / shape.element_size) +
           " elements, but this rank's part has " + std::to_string(part.size()) +
           ", halos included");
  }
  const std::size_t row = part.stride * shape.element_size;
  const auto exchange = [&](int step, std::size_t rows, std::size_t own, std::size_t halo) {
    if (rows != 0) {
      const int peer = (rank() + size() + step) % size();
      shape.bytes = rows * row;
      state_->send(bytes.slice(own * row, shape.bytes), shape, peer,
                   step < 0 ? back_halo_tag : front_halo_tag);
      state_->receive(bytes.slice(halo * row, shape.bytes), shape, peer,
                      step < 0 ? front_halo_tag : back_halo_tag);
    }
  };
  const std::size_t end = part.front + part.rows;
  exchange(-1, part.front, part.front, 0);
  exchange(1, part.back, end - part.back, end);
}

}  // namespace ceria::mpi
