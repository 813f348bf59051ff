#pragma once

#include "TaskManager/mpi/message.hpp"
#include "TaskManager/mpi/wire.hpp"

#include <chrono>
#include <deque>
#include <map>
#include <set>

namespace ceria::mpi {

using Clock = std::chrono::steady_clock;

/// What a rank has submitted in all, when it closes.
struct Account {
  std::uint64_t operations = 0;
  std::vector<Address> next_sends;  ///< for each peer and tag, the first that will never come
};

/// Pairs sends with receives by their addresses, in whatever order they turn up.
///
/// A small message travels in one packet, and is kept until its receive is ready. A large one is
/// offered, and streamed when the receiver asks: into the receive's buffer or, if that is late,
/// into spare memory. So no send depends on the tasks of another rank.
class Matcher {
 public:
  /// Lists the sends that cannot start before all of these receives have ended.
  using FindHeldSends =
      std::function<std::vector<Address>(std::span<const Completion* const> receives)>;

  Matcher(Wire& wire, FindHeldSends find)
      : wire_(wire), find_held_sends_(std::move(find)), peers_(wire.size()) {}

  void add(Operation operation);
  /// Tells every rank which sends there will be. More may be added, up to those in `account`.
  void close(const Account& account);
  /// Does what can be done now. Returns whether anything happened.
  bool advance();
  /// Fails every operation that has not ended.
  void abandon(const std::exception_ptr& failure);

  /// Whether a task or another rank waits for this one to advance.
  [[nodiscard]] bool busy() const { return added_ != ended_ || !wire_.idle(); }
  /// Whether all ranks have closed, and nothing more can arrive.
  [[nodiscard]] bool finished() const;

 private:
  enum class Kind : std::uint8_t { data, offer, failure, cycle, accept, decline, probe, goodbye };
  /// The start of each packet.
  struct Header {
    Kind kind = Kind::data;
    Address address{};
    detail::MessageShape shape{};
  };
  /// A message of which the receive, the packet or both are here.
  struct Meeting {
    std::optional<Operation> receive;
    std::optional<Header> header;
    std::span<const std::byte> contents;  ///< in one of the next two
    std::vector<std::byte> packet;
    std::unique_ptr<std::byte[]> spare;
    Clock::time_point patience;  ///< when an offer goes to spare memory
    bool streaming = false;

    [[nodiscard]] bool awaits_send() const { return receive && !receive->skipped && !header; }
  };
  using Meetings = std::map<Address, Meeting>;
  struct Peer {
    std::uint64_t arrived = 0;
    std::uint64_t promised = 0;  ///< known once it has closed
    bool closed = false;
    std::map<int, std::uint64_t> sends;  ///< by tag
  };

  /// Says that the sends which follow it in a packet wait for this receive.
  struct Probe {
    int rank = 0;
    Address receive{};
    std::uint64_t search = 0;
  };
  struct Search {
    std::uint64_t number = 0;
    std::uint64_t ended = 0;  ///< operations, when it last looked
    Clock::duration pause{};
    Clock::time_point due{};
    Clock::time_point rest_ends{};
    Clock::time_point pruning_due{};
    /// Where `start_probes` stopped in each of its two lists.
    Address last_first{.peer = -1};
    Address last_other{.peer = -1};
  };
  using Origin = std::pair<int, Address>;  ///< the rank and the receive that started a probe
  /// The receives of this rank that the probes of one origin have come to.
  struct Trail {
    std::uint64_t search = 0;   ///< the latest
    std::set<Address> reached;  ///< in that search
    std::set<Address> to_pass_on;
    Clock::time_point last_arrival;
  };

  void post(const Header& header, std::span<const std::byte> contents = {});
  void send(Operation operation);
  void handle(Wire::Packet packet);
  void handle_answer(const Header& header);
  void handle_goodbye(int peer, std::span<const std::byte> contents);
  void await_receive(Meetings::iterator meeting);
  void take_late_offers();
  void accept(Meetings::iterator meeting, std::span<std::byte> place);
  void match(Meetings::iterator meeting);
  void end(Meetings::iterator meeting, const std::exception_ptr& failure);

  // In cycles.cpp.
  void search_for_cycles();
  void start_probes();
  void forward_probes();
  void pass_on(const Probe& probe, std::span<const Completion* const> receives);
  void handle_probe(int peer, std::span<const std::byte> contents);

  Wire& wire_;
  const FindHeldSends find_held_sends_;
  Search search_;
  std::map<Origin, Trail> trails_;
  std::deque<Origin> unfinished_trails_;  ///< those with something to pass on
  std::vector<Peer> peers_;
  Meetings meetings_;
  std::set<std::pair<Clock::time_point, Address>> unanswered_;  ///< offers made to this rank
  std::map<Address, Operation> offered_;                        ///< by this rank
  std::uint64_t added_ = 0;
  std::uint64_t ended_ = 0;
  std::optional<std::uint64_t> total_;  ///< set by `close`
};

}  // namespace ceria::mpi
