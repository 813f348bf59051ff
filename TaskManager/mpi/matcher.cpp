#include "TaskManager/mpi/matcher.hpp"

#include <cstring>
#include <new>

namespace ceria::mpi {
namespace {

/// Up to here, two more copies cost less than asking the receiver first.
constexpr std::size_t largest_packet = std::size_t{64} << 10;
/// A flood of packets must not keep this rank from its own messages.
constexpr int packets_in_a_turn = 256;
/// An offer waits this long for its receive, and as long again as a copy of it would take.
constexpr std::chrono::milliseconds least_patience{2};
constexpr std::uint64_t copied_in_a_nanosecond = 1;

std::exception_ptr remote_failure(const std::string& message) {
  return std::make_exception_ptr(Error(ErrorCode::remote_failure, message));
}

/// Before its bytes are touched. Ceria may have given up on the task, and the memory may be gone.
void claim(Operation& operation) {
  if (!operation.skipped && !operation.completion.claim()) {
    operation.skipped = std::make_exception_ptr(
        Error(ErrorCode::cancelled, "the message was cancelled by an exception or by exit"));
  }
}

}  // namespace

void Matcher::post(const Header& header, std::span<const std::byte> contents) {
  std::vector<std::byte> bytes(sizeof(Header) + contents.size());
  std::memcpy(bytes.data(), &header, sizeof(Header));
  std::ranges::copy(contents, bytes.data() + sizeof(Header));
  wire_.post({header.address.peer, std::move(bytes)});
}

void Matcher::add(Operation operation) {
  ++added_;
  if (operation.sends) {
    send(std::move(operation));
    return;
  }
  const auto meeting = meetings_.try_emplace(operation.address).first;
  meeting->second.receive = std::move(operation);
  match(meeting);
}

void Matcher::send(Operation operation) {
  const Address address = operation.address;
  claim(operation);
  if (operation.skipped) {
    const std::string reason = describe_skip(wire_.rank(), operation).substr(0, largest_packet);
    post({is_cycle(operation.skipped) ? Kind::cycle : Kind::failure, address},
         std::as_bytes(std::span(reason)));
  } else if (operation.bytes.size() <= largest_packet) {
    post({Kind::data, address, operation.shape}, operation.bytes);
  } else {
    post({Kind::offer, address, operation.shape});
    offered_.emplace(address, std::move(operation));
    return;
  }
  ++ended_;
  operation.completion.finish();
}

void Matcher::close(const Account& account) {
  total_ = account.operations;
  std::vector<std::vector<Address>> lists(peers_.size());
  for (const Address& next : account.next_sends) {
    lists[next.peer].push_back(next);
  }
  for (int peer = 0; peer < wire_.size(); ++peer) {
    post({Kind::goodbye, {.peer = peer}}, std::as_bytes(std::span(lists[peer])));
  }
}

bool Matcher::advance() {
  bool any = wire_.advance();
  for (int taken = 0; taken < packets_in_a_turn; ++taken) {
    std::optional<Wire::Packet> packet = wire_.take();
    if (!packet) {
      break;
    }
    handle(std::move(*packet));
    any = true;
  }
  take_late_offers();
  search_for_cycles();
  return any;
}

bool Matcher::finished() const {
  return total_ && ended_ >= *total_ && !busy() && unanswered_.empty() &&
         std::ranges::all_of(
             peers_, [](const Peer& peer) { return peer.closed && peer.arrived >= peer.promised; });
}

void Matcher::abandon(const std::exception_ptr& failure) {
  for (auto& [address, operation] : offered_) {
    operation.completion.finish(failure);
  }
  for (auto& [address, meeting] : meetings_) {
    if (meeting.receive) {
      meeting.receive->completion.finish(failure);
    }
  }
}

void Matcher::handle(Wire::Packet packet) {
  Header header;
  std::memcpy(&header, packet.bytes.data(), sizeof(Header));
  header.address.peer = packet.peer;
  if (header.kind == Kind::goodbye) {
    handle_goodbye(packet.peer, std::span(packet.bytes).subspan(sizeof(Header)));
  } else if (header.kind == Kind::probe) {
    handle_probe(packet.peer, std::span(packet.bytes).subspan(sizeof(Header)));
  } else if (header.kind == Kind::accept || header.kind == Kind::decline) {
    handle_answer(header);
  } else {
    ++peers_[packet.peer].arrived;
    const auto meeting = meetings_.try_emplace(header.address).first;
    meeting->second.header = header;
    meeting->second.packet = std::move(packet.bytes);
    meeting->second.contents = std::span(meeting->second.packet).subspan(sizeof(Header));
    if (header.kind == Kind::offer) {
      await_receive(meeting);
    }
    match(meeting);
  }
}

void Matcher::handle_answer(const Header& header) {
  const auto offer = offered_.find(header.address);
  const auto done = [this, offer] {
    ++ended_;
    offered_.extract(offer).mapped().completion.finish();
  };
  if (header.kind == Kind::accept) {
    wire_.stream(Wire::Direction::out, header.address.peer, offer->second.bytes, done);
  } else {
    done();
  }
}

void Matcher::handle_goodbye(int peer, std::span<const std::byte> contents) {
  Peer& leaving = peers_[peer];
  leaving.closed = true;
  for (; !contents.empty(); contents = contents.subspan(sizeof(Address))) {
    Address next;
    std::memcpy(&next, contents.data(), sizeof(Address));
    leaving.sends[next.tag] = next.number;
    leaving.promised += next.number;
  }
  auto meeting = meetings_.lower_bound({peer, back_halo_tag, 0});
  while (meeting != meetings_.end() && meeting->first.peer == peer) {
    match(meeting++);
  }
}

void Matcher::await_receive(Meetings::iterator meeting) {
  Meeting& offer = meeting->second;
  offer.patience = Clock::now() + least_patience +
                   std::chrono::nanoseconds(offer.header->shape.bytes / copied_in_a_nanosecond);
  unanswered_.emplace(offer.patience, meeting->first);
}

void Matcher::take_late_offers() {
  while (!unanswered_.empty() && unanswered_.begin()->first < Clock::now()) {
    const auto meeting = meetings_.find(unanswered_.begin()->second);
    unanswered_.erase(unanswered_.begin());
    Meeting& offer = meeting->second;
    const std::size_t bytes = offer.header->shape.bytes;
    offer.spare.reset(new (std::nothrow) std::byte[bytes]);
    if (offer.spare) {
      offer.contents = {offer.spare.get(), bytes};
      accept(meeting, {offer.spare.get(), bytes});
    } else {
      await_receive(meeting);
    }
  }
}

void Matcher::accept(Meetings::iterator meeting, std::span<std::byte> place) {
  meeting->second.streaming = true;
  wire_.stream(Wire::Direction::in, meeting->first.peer, place, [this, meeting] {
    if (meeting->second.spare) {
      meeting->second.streaming = false;
      meeting->second.header->kind = Kind::data;
      match(meeting);
    } else {
      end(meeting, nullptr);
    }
  });
  post({Kind::accept, meeting->first});
}

void Matcher::match(Meetings::iterator meeting) {
  auto& [address, both] = *meeting;
  if (!both.receive || both.streaming) {
    return;
  }
  if (!both.header) {
    if (Peer& peer = peers_[address.peer];
        peer.closed && address.number >= peer.sends[address.tag]) {
      end(meeting, remote_failure("rank " + std::to_string(address.peer) +
                                  " closed its Communicator without a matching " +
                                  describe(true, wire_.rank(), address.tag)));
    }
    return;
  }
  claim(*both.receive);
  const auto reason = [contents = both.contents] {
    return std::string(reinterpret_cast<const char*>(contents.data()), contents.size());
  };
  const Kind kind = both.header->kind;
  const std::exception_ptr failure =
      both.receive->skipped   ? both.receive->skipped
      : kind == Kind::failure ? remote_failure(reason())
      : kind == Kind::cycle   ? std::make_exception_ptr(Cycle(reason()))
                              : find_mismatch(wire_.rank(), *both.receive, both.header->shape);
  if (kind == Kind::offer) {
    unanswered_.erase({both.patience, address});
    if (!failure) {
      accept(meeting, both.receive->bytes);
      return;
    }
    post({Kind::decline, address});
  } else if (!failure) {
    std::ranges::copy(both.contents, both.receive->bytes.data());
  }
  end(meeting, failure);
}

void Matcher::end(Meetings::iterator meeting, const std::exception_ptr& failure) {
  ++ended_;
  meetings_.extract(meeting).mapped().receive->completion.finish(failure);
}

}  // namespace ceria::mpi
