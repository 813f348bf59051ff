#include "TaskManager/coherence/locations.hpp"

#include "TaskManager/coherence/storage.hpp"

#include <cassert>

namespace ceria::detail {

bool Location::is_on(const MemorySpace* device) const {
  return std::ranges::find(replicas, device, &Replica::device) != replicas.end();
}

bool Location::is_downloading() const {
  return std::ranges::any_of(busy, [](const TransferPtr& transfer) {
    return transfer->source != nullptr && !transfer->done;
  });
}

void Locations::move(Location& entry, Location::State to) {
  using State = Location::State;
  assert(to != State::arriving || (entry.state == State::on_device && entry.download));
  assert(to != State::on_device || !entry.replicas.empty());
  assert(to != State::spoiled || (entry.failure && entry.replicas.empty()));
  entry.state = to;
  if (to != State::arriving) {
    entry.download.reset();
  }
  if (to != State::spoiled) {
    entry.failure.reset();
    entry.reused = false;
  }
}

void Locations::add_replica(Location& entry, Replica& replica) noexcept {
  if (entry.replicas.empty() && entry.storage->wrapped() && !entry.is_downloading()) {
    persist([&] { samples.take(entry.span); });
  }
  persist([&] { entry.replicas.push_back(&replica); });
  replica.valid_bytes += entry.span.size();
}

void Locations::drop_replica(Location& entry, Replica& replica) noexcept {
  if (entry.replicas.contains(&replica)) {
    entry.replicas.erase_if([&](const Replica* other) { return other == &replica; });
    replica.valid_bytes -= entry.span.size();
    stale.add_if_stale(replica);
    if (entry.replicas.empty()) {
      persist([&] { samples.drop(entry.span); });
    }
  }
}

void Locations::overwrite(Location& entry, Replica* replica) noexcept {
  for (std::size_t index = entry.replicas.size(); index-- > 0;) {
    if (entry.replicas[index] != replica) {
      drop_replica(entry, *entry.replicas[index]);
    }
  }
  if (replica != nullptr && entry.replicas.empty()) {
    add_replica(entry, *replica);
  }
  move(entry, replica != nullptr ? Location::State::on_device : Location::State::at_home);
}

void Locations::spoil(Location& entry, const FailurePtr& failure) noexcept {
  overwrite(entry, nullptr);
  entry.failure = failure;
  move(entry, Location::State::spoiled);
}

void Locations::start_download(Location& entry, FailureLog& lost) noexcept {
  if (entry.state != Location::State::on_device) {
    return;
  }
  if (!entry.is_downloading() && samples.compare(entry.span) == Samples::Finding::changed) {
    spoil(entry, make_failure(ErrorCode::invalid_state,
                              persist([&] { return touched_message(entry.span); })));
    entry.reused = true;
    lost.add(entry.failure, UINT64_MAX);
    return;
  }
  entry.storage->mark_written();
  entry.download = persist([&] {
    auto transfer = std::make_shared<Transfer>();
    transfer->span = entry.span;
    transfer->storage = entry.storage;
    transfer->source = entry.replicas[0];
    transfer->after = entry.busy;
    entry.busy.reserve(entry.busy.size() + 1);
    transfer->source->device->download(transfer);
    return transfer;
  });
  ++entry.download->source->downloads;
  entry.busy.push_back(entry.download);
  move(entry, Location::State::arriving);
}

Locations::Map::iterator Locations::cover(Span span, Storage* storage) {
  if (span.empty()) {
    return entries_.end();
  }
  entries_.cut_around(span);
  if (storage != nullptr) {
    entries_.fill(span, [&](Location& entry, bool /*is_new*/) { entry.storage = storage; });
  }
  return entries_.lower_bound(span.begin);
}

void Locations::tidy(Map::iterator first, std::uintptr_t end) {
  auto entry = first != entries_.begin() && first != entries_.end() ? std::prev(first) : first;
  auto kept = entries_.end();
  while (entry != entries_.end() && entry->first <= end) {
    Location& back = entry->second;
    std::erase_if(back.busy, [](const TransferPtr& transfer) { return transfer->done.load(); });
    if (back.replicas.empty() && back.busy.empty() && !back.failure) {
      entry = entries_.erase(entry);
      continue;
    }
    if (kept != entries_.end()) {
      Location& front = kept->second;
      if (front.span.end == back.span.begin && front.storage == back.storage &&
          front.state == back.state && front.replicas == back.replicas &&
          front.download == back.download && front.busy == back.busy &&
          front.failure == back.failure && front.reused == back.reused) {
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
