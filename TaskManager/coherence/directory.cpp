#include "TaskManager/coherence/directory.hpp"

#include <cstring>

namespace ceria::detail {
namespace {

constexpr Span all_bytes{0, UINTPTR_MAX};

FailurePtr first_failure(Locations& locations, Span span) {
  FailurePtr failure;
  locations.look(span, [&](const Location& entry, Span /*part*/) {
    failure = failure ? failure : entry.failure;
  });
  return failure;
}

FailurePtr first_failure(Locations& locations, DataAccesses accesses) {
  FailurePtr failure;
  for (const DataAccess& access : accesses) {
    for_each_span(access, [&](Span span) {
      failure = failure || !reads(access) ? failure : first_failure(locations, span);
    });
  }
  return failure;
}

/// Starts the downloads that a use of `span` needs. Returns whether it must wait for any transfer.
bool await_transfers(Locations& locations, const DataAccess& access, Span span,
                     const MemorySpace* device, Latch& latch, FailureLog& lost) {
  bool waits = false;
  const auto await = [&](Transfer& transfer) {
    waits |= !transfer.done;
    if (!transfer.done && (transfer.waiting.empty() || transfer.waiting.back() != &latch)) {
      persist([&] { transfer.waiting.push_back(&latch); });
      latch.hold();
    }
  };
  const auto is_missing = [&](const Location& entry) {
    return needs_contents(access) && entry.is_away() && !entry.is_on(device);
  };
  bool missing = false;
  locations.look(span, [&](const Location& entry, Span /*part*/) {
    missing |= is_missing(entry);
    for (const TransferPtr& transfer : entry.busy) {
      if (writes(access) && (device == nullptr || entry.failure)) {
        await(*transfer);
      }
    }
  });
  if (missing) {
    locations.change(span, nullptr, [&](Location& entry) {
      if (is_missing(entry)) {
        locations.start_download(entry, lost);
        if (entry.download) {
          await(*entry.download);
        }
      }
    });
  }
  return waits;
}

/// Mends spoiled bytes that are overwritten, and on the host makes that the only valid place.
void prepare_write(Locations& locations, Role role, Span span, const MemorySpace* device) {
  if (device != nullptr && role != Role::out) {
    return;  // `commit_write` does it all
  }
  locations.change(span, nullptr, [&](Location& entry) {
    if (entry.failure && role == Role::out && !entry.reused) {
      std::memset(entry.span.data(), 0, entry.span.size());
    }
    if (entry.failure ? role != Role::inout : device == nullptr) {
      locations.overwrite(entry, nullptr);
    }
  });
}

}  // namespace

Directory::Outcome Directory::acquire(DataAccesses accesses, const MemorySpace* device,
                                      Latch& latch, Spoiled spoiled) noexcept {
  if (!in_use()) [[likely]] {
    return {};
  }
  const auto locations = locations_.lock();
  const bool stops = spoiled == Spoiled::stop;
  if (FailurePtr failure = stops ? first_failure(*locations, accesses) : nullptr) {
    return {true, std::move(failure)};
  }
  bool waits = false;
  for (const DataAccess& access : accesses) {
    for_each_span(access, [&](Span span) {
      waits |= await_transfers(*locations, access, span, device, latch, lost_);
    });
  }
  if (FailurePtr failure = stops && !waits ? first_failure(*locations, accesses) : nullptr) {
    return {true, std::move(failure)};  // the program has changed its memory
  }
  for (const DataAccess& access : accesses) {
    if (!waits && writes(access)) {
      for_each_span(access,
                    [&](Span span) { prepare_write(*locations, access.role, span, device); });
    }
  }
  return {!waits};
}

bool Directory::find_in_place(DataAccesses accesses, const MemorySpace& device,
                              SmallVector<Replica*, 8>& replicas) {
  const auto locations = locations_.lock();
  for (const DataAccess& access : accesses) {
    if (!is_data(access)) {
      persist([&] { replicas.push_back(nullptr); });
      continue;
    }
    const Location* entry = locations->find(span_of(access));
    if (entry == nullptr || entry->replicas.size() != 1) {
      return false;
    }
    Replica* replica = entry->replicas[0];
    if (replica->device != &device || replica->span != entry->span || replica->unsent != 0 ||
        (writes(access) && entry->state != Location::State::on_device)) {
      return false;
    }
    persist([&] { replicas.push_back(replica); });
  }
  return true;
}

FailurePtr Directory::spoiled(Span span) {
  return in_use() ? first_failure(*locations_.lock(), span) : nullptr;
}

FailurePtr Directory::spoiled_input(DataAccesses accesses) {
  return in_use() ? first_failure(*locations_.lock(), accesses) : nullptr;
}

Directory::Whereabouts Directory::locate(Span span, const MemorySpace* device) {
  Whereabouts bytes;
  if (in_use()) {
    locations_.lock()->look(span, [&](const Location& entry, Span part) {
      if (entry.is_on(device)) {
        bytes.here += part.size();
      } else if (entry.is_away()) {
        bytes.elsewhere += part.size();
      }
    });
  }
  (device == nullptr ? bytes.here : bytes.at_home) = span.size() - bytes.here - bytes.elsewhere;
  return bytes;
}

Replica* Directory::best_replica(Span span, const MemorySpace& device, std::size_t alignment) {
  struct Candidate {
    Replica* replica;
    std::size_t bytes;
  };
  SmallVector<Candidate, 4> candidates;
  locations_.lock()->look(span, [&](const Location& entry, Span part) {
    for (Replica* replica : entry.replicas) {
      const bool fits =
          replica->span == span || (alignment != 0 && replica->span.contains(span) &&
                                    (span.begin - replica->span.begin) % alignment == 0);
      if (replica->device != &device || !fits) {
        continue;
      }
      if (auto* known = std::ranges::find(candidates, replica, &Candidate::replica);
          known != candidates.end()) {
        known->bytes += part.size();
      } else {
        candidates.push_back({replica, part.size()});
      }
    }
  });
  // On a tie the larger one wins, so that a piece and the piece with its halo come to share one.
  const auto* best = std::ranges::max_element(candidates, {}, [](const Candidate& candidate) {
    return std::pair(candidate.bytes, candidate.replica->span.size());
  });
  return candidates.empty() ? nullptr : best->replica;
}

void Directory::plan_read(Replica& replica, Span span, Storage* storage,
                          std::vector<Move>& moves) noexcept {
  const std::size_t earlier = moves.size();
  const auto locations = locations_.lock();
  locations->change(span, storage, [&](Location& entry) {
    if (entry.failure || entry.replicas.contains(&replica)) {
      return;
    }
    // Bytes that another replica still awaits are also at home.
    Replica* from = nullptr;
    for (Replica* other : entry.replicas) {
      if (other->device == replica.device && (other->unsent == 0 || entry.is_away())) {
        from = other;
      }
    }
    if (moves.size() > earlier && moves.back().from == from &&
        moves.back().span.end == entry.span.begin) {
      moves.back().span.end = entry.span.end;
    } else {
      persist([&] { moves.push_back({entry.span, from}); });
    }
    locations->add_replica(entry, replica);
  });
}

void Directory::undo_read(Replica& replica, Span span) noexcept {
  const auto locations = locations_.lock();
  locations->change(span, nullptr,
                    [&](Location& entry) { locations->drop_replica(entry, replica); });
}

void Directory::commit_write(Replica& replica, Span span, Storage* storage) noexcept {
  const auto locations = locations_.lock();
  locations->change(span, storage, [&](Location& entry) { locations->overwrite(entry, &replica); });
}

TransferPtr Directory::begin_upload(Span span, Storage* storage) noexcept {
  auto transfer = persist([] { return std::make_shared<Transfer>(); });
  transfer->span = span;
  locations_.lock()->change(
      span, storage, [&](Location& entry) { persist([&] { entry.busy.push_back(transfer); }); });
  return transfer;
}

void Directory::send_home(Span span) noexcept {
  const auto locations = locations_.lock();
  locations->change(span, nullptr,
                    [&](Location& entry) { locations->start_download(entry, lost_); });
}

void Directory::finish(Transfer& transfer, const FailurePtr& failure) noexcept {
  std::vector<Latch*> waiting;
  {
    const auto locations = locations_.lock();
    if (transfer.source != nullptr) {
      --transfer.source->downloads;
      locations->samples.refresh(transfer.span);
    }
    transfer.done = true;
    transfer.after.clear();
    locations->change(transfer.span, nullptr, [&](Location& entry) {
      if (entry.download.get() == &transfer && failure) {
        locations->spoil(entry, failure);
        lost_.add(failure, UINT64_MAX);
      } else if (entry.download.get() == &transfer) {
        Locations::end_download(entry);
      }
    });
    waiting.swap(transfer.waiting);
  }
  for (Latch* latch : waiting) {
    latch->let_go();
  }
}

Directory::Eviction Directory::evict(Replica& replica) {
  const auto locations = locations_.lock();
  if (replica.downloads != 0) {
    return Eviction::busy;
  }
  if (replica.valid_bytes != 0) {
    bool dirty = false;
    locations->look(replica.span, [&](const Location& entry, Span /*part*/) {
      dirty |= entry.is_away() && entry.replicas.size() == 1 && entry.replicas[0] == &replica;
    });
    if (dirty) {
      return Eviction::dirty;
    }
    locations->change(replica.span, nullptr,
                      [&](Location& entry) { locations->drop_replica(entry, replica); });
  }
  if (replica.listed_stale) {
    locations->stale.remove_if([&](const Replica& other) { return &other == &replica; });
  }
  return Eviction::dropped;
}

void Directory::take_stale(const MemorySpace& device, std::vector<Replica*>& replicas) {
  locations_.lock()->stale.remove_if([&](Replica& replica) {
    const bool goes = replica.device == &device && replica.downloads == 0;
    if (goes && replica.valid_bytes == 0) {
      persist([&] { replicas.push_back(&replica); });
    }
    return goes;
  });
}

void Directory::lose(const MemorySpace& device, const FailurePtr& failure) noexcept {
  const auto locations = locations_.lock();
  locations->change(all_bytes, nullptr, [&](Location& entry) {
    for (std::size_t index = entry.replicas.size(); index-- > 0;) {
      if (entry.replicas[index]->device == &device) {
        locations->drop_replica(entry, *entry.replicas[index]);
      }
    }
    if (entry.is_away() && entry.replicas.empty()) {
      locations->spoil(entry, failure);
      lost_.add(failure, UINT64_MAX);
    }
  });
  locations->stale.forget(device);
}

void Directory::spoil(DataAccesses accesses, const FailurePtr& failure) noexcept {
  const auto locations = locations_.lock();
  for (const DataAccess& access : accesses) {
    for_each_span(access, [&](Span span) {
      if (writes(access)) {
        locations->change(span, access.storage,
                          [&](Location& entry) { locations->spoil(entry, failure); });
      }
    });
  }
}

void Directory::forget(Span span) noexcept {
  if (in_use()) {
    const auto locations = locations_.lock();
    locations->change(span, nullptr,
                      [&](Location& entry) { locations->overwrite(entry, nullptr); });
  }
}

void Directory::forget_outdated(Span span) noexcept {
  if (in_use()) {
    const auto locations = locations_.lock();
    locations->change(span, nullptr, [&](Location& entry) {
      if (entry.failure ? entry.failure->heard() : !entry.is_away()) {
        locations->overwrite(entry, nullptr);
      }
    });
  }
}

bool Directory::has_copies(Span span) {
  bool found = false;
  if (in_use()) {
    locations_.lock()->look(span, [&](const Location& entry, Span /*part*/) {
      found |= !entry.replicas.empty() || !entry.busy.empty();
    });
  }
  return found;
}

bool Directory::was_touched(Span span) {
  bool touched = false;
  const auto locations = locations_.lock();
  locations->look(span, [&](const Location& entry, Span part) {
    touched |=
        !entry.is_downloading() && locations->samples.compare(part) != Samples::Finding::same;
  });
  return touched;
}

std::vector<Span> Directory::known_spans(const Storage* storage) {
  std::vector<Span> spans;
  locations_.lock()->look(all_bytes, [&](const Location& entry, Span part) {
    if (storage == nullptr || entry.storage == storage) {
      spans.push_back(part);
    }
  });
  merge_spans(spans);
  return spans;
}

}  // namespace ceria::detail
