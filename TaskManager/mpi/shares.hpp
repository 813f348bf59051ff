#pragma once

#include <ceria/device_info.hpp>

#include <algorithm>
#include <bitset>
#include <span>
#include <string>
#include <vector>

namespace ceria::mpi {

/// The cores that a rank may run on.
using CoreSet = std::bitset<1024>;

/// How many cores fall to `rank` if each goes to the least served of the ranks that may use it.
inline std::size_t count_share(std::span<const CoreSet> allowed, std::size_t rank) {
  std::vector<std::size_t> counts(allowed.size());
  for (std::size_t core = 0; core < CoreSet().size(); ++core) {
    std::size_t* least = nullptr;
    for (std::size_t other = 0; other < allowed.size(); ++other) {
      if (allowed[other][core] && (least == nullptr || counts[other] < *least)) {
        least = &counts[other];
      }
    }
    if (least != nullptr) {
      ++*least;
    }
  }
  return std::max<std::size_t>(counts[rank], 1);
}

/// A GPU or an accelerator, under all the drivers that reach it.
struct Card {
  /// The same for all ranks that see it, as far as its driver tells.
  [[nodiscard]] const std::string& identity() const {
    return !first.uuid.empty()          ? first.uuid
           : !first.pci_address.empty() ? first.pci_address
                                        : first.id;
  }

  DeviceInfo first;
  std::string ids;  ///< as `Config::devices` spells them
};

inline std::vector<Card> find_cards(const std::vector<DeviceInfo>& devices) {
  std::vector<Card> cards;
  for (const DeviceInfo& device : devices) {
    const auto is_it = [&](const Card& card) { return same_card(card.first, device); };
    if (const auto same = std::ranges::find_if(cards, is_it); same != cards.end()) {
      same->ids += ',' + device.id;
    } else if (device.type != DeviceType::cpu) {
      cards.push_back({device, device.id});
    }
  }
  return cards;
}

struct CardShare {
  std::string ids;
  std::size_t memory = 0;  ///< a cap, or 0 if no other rank has the card
};

/// What falls to one of `ranks` ranks that all see these cards, of which there is at least one.
inline CardShare deal_cards(const std::vector<Card>& cards, std::size_t rank, std::size_t ranks) {
  CardShare share;
  const std::size_t first = rank % cards.size();
  for (std::size_t card = first; card < cards.size(); card += ranks) {
    share.ids += (share.ids.empty() ? "" : ",") + cards[card].ids;
  }
  if (const std::size_t users = (ranks - first + cards.size() - 1) / cards.size(); users > 1) {
    share.memory =
        cards[first].first.memory / 5 * 4 / users;  // the rest is for the ranks' contexts
  }
  return share;
}

}  // namespace ceria::mpi
