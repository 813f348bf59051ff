// The search for receives that wait, through any tasks and ranks, for themselves.
//
// A receive that has waited long sends a probe to the receivers of the sends that it holds up.
// Each of those that is waiting too passes the probe on in the same way. If it comes back, every
// receive on its path waits for the one before, and none of them can ever end.
//
// Finding those sends may visit every pending task, and a correct program may have thousands of
// receives waiting for a late rank. So a probe that arrives is only noted, and all the work is done
// in short turns with long rests between them, in which the thread serves messages.

#include "TaskManager/mpi/matcher.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <iterator>
#include <utility>

namespace ceria::mpi {
namespace {

using namespace std::chrono_literals;

/// A rank starts probes only after no message has ended for this long, and ever more rarely while
/// a slow rank keeps the others waiting.
constexpr Clock::duration first_search = 200ms;
constexpr Clock::duration longest_between_searches = 3s;
/// What does not fit in this time is left for the next turn.
constexpr Clock::duration longest_turn = 10ms;
constexpr int rest_over_turn = 15;
/// One look at the tasks serves many receives, but each that is in a replay adds a walk of its
/// graph, and a look cannot be interrupted.
constexpr std::size_t receives_in_a_look = 32;
/// Trails are large, so those that no probe has used for this long are dropped.
constexpr Clock::duration trail_lifetime = 10s;

}  // namespace

void Matcher::search_for_cycles() {
  if (!busy() && trails_.empty()) {
    return;
  }
  const Clock::time_point time = Clock::now();
  if (std::exchange(search_.ended, ended_) != ended_ || search_.pause == Clock::duration()) {
    search_.pause = first_search;
    search_.due = time + search_.pause;
  }
  if (time < search_.rest_ends) {
    return;
  }
  const bool starts = busy() && time >= search_.due;
  if (starts) {
    start_probes();
  } else if (!unfinished_trails_.empty()) {
    forward_probes();
  } else if (time >= search_.pruning_due) {
    search_.pruning_due = time + trail_lifetime;
    std::erase_if(trails_, [&](const auto& entry) {
      return entry.second.last_arrival + trail_lifetime < time;
    });
  } else {
    return;
  }
  const Clock::time_point end = Clock::now();
  search_.rest_ends = end + rest_over_turn * (end - time);
  if (starts) {
    search_.pause = std::min(2 * search_.pause, longest_between_searches);
    search_.due = search_.rest_ends + search_.pause;
  }
}

// Once all that can end has ended, a cycle usually has the first receive of some peer and tag in
// it. So those do not queue behind the thousands that may follow them.
void Matcher::start_probes() {
  std::vector<Address> firsts;
  std::vector<Address> others;
  for (const auto& [address, meeting] : meetings_) {
    if (meeting.awaits_send()) {
      const bool follows =
          !firsts.empty() && firsts.back().peer == address.peer && firsts.back().tag == address.tag;
      (follows ? others : firsts).push_back(address);
    }
  }
  ++search_.number;
  const auto go_round = [this](std::vector<Address>& receives, Address& last) {
    std::rotate(receives.begin(), std::ranges::upper_bound(receives, last), receives.end());
    const Clock::time_point end = Clock::now() + longest_turn;
    for (const Address& address : receives) {
      last = address;
      pass_on({wire_.rank(), address, search_.number},
              std::array{&std::as_const(meetings_).at(address).receive->completion});
      if (Clock::now() >= end) {
        break;
      }
    }
  };
  go_round(firsts, search_.last_first);
  go_round(others, search_.last_other);
}

void Matcher::forward_probes() {
  const Clock::time_point end = Clock::now() + longest_turn;
  do {
    const Origin origin = unfinished_trails_.front();
    unfinished_trails_.pop_front();
    Trail& trail = trails_.at(origin);
    std::vector<const Completion*> receives;
    while (!trail.to_pass_on.empty() && receives.size() < receives_in_a_look) {
      const auto found = meetings_.find(trail.to_pass_on.extract(trail.to_pass_on.begin()).value());
      if (found != meetings_.end() && found->second.awaits_send()) {
        receives.push_back(&found->second.receive->completion);
      }
    }
    if (!trail.to_pass_on.empty()) {
      unfinished_trails_.push_back(origin);
    }
    pass_on({origin.first, origin.second, trail.search}, receives);
  } while (!unfinished_trails_.empty() && Clock::now() < end);
}

// The receiver of a send that is yet to come has not finished, so no probe is left in the wire.
void Matcher::pass_on(const Probe& probe, std::span<const Completion* const> receives) {
  std::map<int, std::vector<std::byte>> packets;
  for (const Address& send : find_held_sends_(receives)) {
    std::vector<std::byte>& contents = packets[send.peer];
    const auto append = [&](const auto& value) {
      std::ranges::copy(std::as_bytes(std::span(&value, 1)), std::back_inserter(contents));
    };
    if (contents.empty()) {
      append(probe);
    }
    append(send);
  }
  for (const auto& [peer, contents] : packets) {
    post({Kind::probe, {.peer = peer}}, contents);
  }
}

void Matcher::handle_probe(int peer, std::span<const std::byte> contents) {
  Probe probe;
  std::memcpy(&probe, contents.data(), sizeof(Probe));
  const Origin origin(probe.rank, probe.receive);
  Trail& trail = trails_[origin];
  trail.last_arrival = Clock::now();
  // What an earlier search has found still holds, so its probes count as part of the latest.
  if (probe.search > trail.search) {
    trail.search = probe.search;
    trail.reached.clear();
  }
  const bool was_finished = trail.to_pass_on.empty();
  for (contents = contents.subspan(sizeof(Probe)); !contents.empty();
       contents = contents.subspan(sizeof(Address))) {
    Address address;
    std::memcpy(&address, contents.data(), sizeof(Address));
    address.peer = peer;
    // Only the probe of a cycle's greatest receive goes all the way round.
    const Origin here(wire_.rank(), address);
    const auto found = here <= origin ? meetings_.find(address) : meetings_.end();
    if (found == meetings_.end() || !found->second.awaits_send()) {
      continue;
    }
    if (here == origin) {
      // The meeting stays, to take the message that the failure sets free.
      Operation& receive = *found->second.receive;
      receive.skipped = cycle_through(wire_.rank(), address);
      receive.completion.finish(receive.skipped);
    } else if (trail.reached.insert(address).second) {
      trail.to_pass_on.insert(address);
    }
  }
  if (was_finished && !trail.to_pass_on.empty()) {
    unfinished_trails_.push_back(origin);
  }
}

}  // namespace ceria::mpi
