#include "TaskManager/data/locations.hpp"

namespace ceria::detail {

void Locations::tidy(Map::iterator first, std::uintptr_t end) {
  auto entry = first != entries_.begin() && first != entries_.end() ? std::prev(first) : first;
  auto kept = entries_.end();
  while (entry != entries_.end() && entry->first <= end) {
    Entry& back = entry->second;
    std::erase_if(back.busy, [](const TransferPtr& transfer) { return transfer->done.load(); });
    if (back.replicas.empty() && back.busy.empty() && !back.spoiled) {
      entry = entries_.erase(entry);
      continue;
    }
    if (kept != entries_.end()) {
      Entry& front = kept->second;
      if (front.span.end == back.span.begin && front.storage == back.storage &&
          front.home == back.home && front.replicas == back.replicas &&
          front.arriving == back.arriving && front.busy == back.busy &&
          front.spoiled == back.spoiled) {
        front.span.end = back.span.end;
        entry = entries_.erase(entry);
        continue;
      }
    }
    kept = entry++;
  }
  if (any_.load(std::memory_order_relaxed) == entries_.empty()) {
    any_.store(!entries_.empty(), std::memory_order_release);
  }
}

}  // namespace ceria::detail
