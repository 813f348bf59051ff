#include "TaskManager/mpi/shares.hpp"
#include "TaskManager/mpi/wire.hpp"

#include <ceria/detail/thread.hpp>
#include <ceria/mpi.hpp>

#include <sched.h>

#include <cstdlib>

namespace ceria::mpi {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return value != nullptr ? value : "";
}

/// What a rank tells the others on its node.
struct Member {
  CoreSet cores;
  std::size_t cards = 0;  ///< a hash of those that it sees and wants a share of
  int rank = 0;
};

std::vector<Member> meet_on_node(MPI_Comm ranks, const Member& self) {
  MPI_Comm node = MPI_COMM_NULL;
  int size = 0;
  check(MPI_Comm_split_type(ranks, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
  check(MPI_Comm_size(node, &size));
  std::vector<Member> members(size);
  check(MPI_Allgather(&self, sizeof self, MPI_BYTE, members.data(), sizeof self, MPI_BYTE, node));
  check(MPI_Comm_free(&node));
  return members;
}

/// All cores, where there are more than a `cpu_set_t` holds.
CoreSet allowed_cores() {
  const cpu_set_t mask = detail::given_cores();
  const bool known = CPU_COUNT(&mask) != 0;
  CoreSet cores;
  for (std::size_t core = 0; core < cores.size(); ++core) {
    cores[core] = !known || CPU_ISSET(core, &mask);
  }
  return cores;
}

std::size_t position_of(const Member& self, const std::vector<Member>& members) {
  return std::ranges::find(members, self.rank, &Member::rank) - members.begin();
}

std::size_t count_workers(const Member& self, const std::vector<Member>& members) {
  std::vector<CoreSet> allowed(members.size());
  std::ranges::transform(members, allowed.begin(), &Member::cores);
  const std::size_t share = count_share(allowed, position_of(self, members));
  // A quota leaves fewer cores than the mask, and the node's ranks share that too.
  const std::size_t usable = usable_cores();
  return usable < self.cores.count() ? std::clamp<std::size_t>(usable / members.size(), 1, share)
                                     : share;
}

}  // namespace

Config share_node(MPI_Comm ranks, Config config) {
  check_running(ranks);
  Member self{allowed_cores()};
  check(MPI_Comm_rank(ranks, &self.rank));
  const std::string wanted = config.devices.empty() ? variable("CERIA_DEVICES") : config.devices;
  const std::vector<Card> cards =
      wanted.empty() || wanted == "auto" ? find_cards(devices()) : std::vector<Card>();
  for (const Card& card : cards) {
    self.cards = std::hash<std::string>()(std::to_string(self.cards) + card.identity());
  }
  std::vector<Member> members = meet_on_node(ranks, self);

  if (!config.cpu_workers && variable("CERIA_CPU_WORKERS").empty()) {
    config.cpu_workers = count_workers(self, members);
  }
  if (!cards.empty()) {
    // A launcher may have given each rank cards of its own.
    std::erase_if(members, [&](const Member& other) { return other.cards != self.cards; });
    const CardShare share = deal_cards(cards, position_of(self, members), members.size());
    config.devices = share.ids;
    if (share.memory != 0 && !config.device_memory && variable("CERIA_DEVICE_MEMORY").empty()) {
      config.device_memory = share.memory;
    }
  }
  if (config.trace.empty()) {
    config.trace = variable("CERIA_TRACE");
  }
  if (config.trace.has_filename()) {
    int in_world = 0;  // ranks of two communicators may have one number
    check(MPI_Comm_rank(MPI_COMM_WORLD, &in_world));
    config.trace.replace_extension("rank" + std::to_string(in_world) +
                                   config.trace.extension().string());
  }
  return config;
}

}  // namespace ceria::mpi
