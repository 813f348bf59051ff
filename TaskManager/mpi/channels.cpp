#include "TaskManager/mpi/channels.hpp"

#include <ceria/detail/held_up.hpp>

namespace ceria::mpi {
namespace {

/// What a message's two tasks share. In a graph they run many times, and copies of them may run
/// at once; the rule lets that happen only to copies that have the same data.
class Message {
 public:
  Message(std::shared_ptr<Courier> courier, bool sends, Address address, detail::MessageShape shape)
      : courier_(std::move(courier)), sends_(sends), address_(address), shape_(shape) {}

  void add_number(std::uint64_t number) {
    const std::lock_guard lock(mutex_);
    numbers_.push_back(number);
  }

  void start(std::span<const std::byte> bytes) {
    // The courier writes only the bytes of a receive.
    submit({.bytes = {const_cast<std::byte*>(bytes.data()), bytes.size()}, .completion = defer()});
  }
  void skip(const std::exception_ptr& cause) { submit({.skipped = cause}); }

  /// The address that it will take next, if it is a send of `courier` and has drawn its number.
  std::optional<Address> next_send(const Courier* courier) {
    const std::lock_guard lock(mutex_);
    if (!sends_ || courier != courier_.get() || numbers_.empty()) {
      return std::nullopt;
    }
    return Address{address_.peer, address_.tag, numbers_.front()};
  }

 private:
  void submit(Operation operation) {
    operation.sends = sends_;
    operation.address = address_;
    operation.shape = shape_;
    {
      const std::lock_guard lock(mutex_);
      operation.address.number = numbers_.front();
      numbers_.erase(numbers_.begin());
    }
    courier_->submit(std::move(operation));
  }

  const std::shared_ptr<Courier> courier_;
  const bool sends_;
  const Address address_;
  const detail::MessageShape shape_;
  std::mutex mutex_;  ///< guards the numbers
  std::vector<std::uint64_t> numbers_;
};

/// The `on_skip` of a message's second task, by which the search for cycles knows it too.
struct SkipMessage {
  std::shared_ptr<Message> message;

  void operator()(const std::exception_ptr& cause) const { message->skip(cause); }
};

std::vector<Address> held_sends(std::span<const Completion* const> receives,
                                const Courier* courier) {
  std::vector<Address> sends;
  for (const auto& handler : detail::held_up_by(receives)) {
    const auto* skip = handler->target<SkipMessage>();
    if (const auto send = skip != nullptr ? skip->message->next_send(courier) : std::nullopt) {
      sends.push_back(*send);
    }
  }
  return sends;
}

}  // namespace

Channels::Channels(TaskManager& manager, MPI_Comm ranks)
    : manager_(manager), courier_(std::make_shared<Courier>(ranks, [this](auto receives) {
        return held_sends(receives, courier_.get());
      })) {}

Channels::~Channels() {
  Account account;
  for (const auto& [key, channel] : channels_) {
    try {
      channel.token.release();  // waits for the last draw
    } catch (...) {             // a skipped draw has counted all the same
    }
    const auto [sends, peer, tag] = key;
    account.operations += *channel.drawn;
    if (sends) {
      account.next_sends.push_back({peer, tag, *channel.drawn});
    }
  }
  courier_->close(std::move(account));
}

const Channels::Channel& Channels::find(const Key& key) {
  const std::lock_guard lock(mutex_);
  auto channel = channels_.find(key);
  if (channel == channels_.end()) {
    Channel fresh{manager_.allocate<char>(1, Usage::scratch), std::make_shared<std::uint64_t>(0)};
    channel = channels_.emplace(key, std::move(fresh)).first;
  }
  return channel->second;
}

template <class Data>
Task Channels::submit(const Key& key, detail::MessageShape shape, const Data& data,
                      const Task& after) {
  const auto [sends, peer, tag] = key;
  const Channel& channel = find(key);
  const auto message = std::make_shared<Message>(courier_, sends, Address{peer, tag}, shape);
  const auto draw = [message, drawn = channel.drawn](const auto& /*token_or_cause*/) {
    message->add_number((*drawn)++);
  };
  const Task numbered = manager_.create_task(draw)
                            .name("number a message")
                            .priority(message_priority)
                            .on_skip(draw)
                            .spawn(discard(channel.token));
  const SkipMessage skip{message};
  try {
    return manager_
        .create_task([message](std::span<const std::byte> bytes) { message->start(bytes); })
        .name(describe(sends, peer, tag))
        .priority(message_priority)
        .wait_for(numbered)
        .wait_for(after)
        .on_skip(skip)
        .spawn(data);
  } catch (...) {  // the number is drawn, so the other end must hear of this
    manager_.create_task(skip).wait_for(numbered).on_skip(skip).spawn(std::current_exception());
    throw;
  }
}

Task Channels::send(const Buffer<const std::byte>& bytes, detail::MessageShape shape, int to,
                    int tag) {
  return submit({true, to, tag}, shape, in(bytes), Task());
}

Task Channels::receive(const Buffer<std::byte>& bytes, detail::MessageShape shape, int from,
                       int tag, const Task& after) {
  return submit({false, from, tag}, shape, discard(bytes), after);
}

}  // namespace ceria::mpi
