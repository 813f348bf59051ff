#include "TaskManager/data/directory.hpp"

#include "TaskManager/accelerator.hpp"
#include "TaskManager/core.hpp"
#include "TaskManager/data/storage.hpp"
#include "TaskManager/task/lifecycle.hpp"

namespace ceria::detail {
namespace {
constexpr Span everything{0, UINTPTR_MAX};
}

Directory::Map::iterator Directory::first_overlap(std::uintptr_t address) {
  const auto next = entries_.upper_bound(address);
  return next != entries_.begin() && std::prev(next)->second.end > address ? std::prev(next) : next;
}

/// Returns the first entry at or after `address`.
Directory::Map::iterator Directory::cut(std::uintptr_t address) {
  const auto front = first_overlap(address);
  if (front == entries_.end() || front->first >= address) {
    return front;
  }
  const auto back = entries_.emplace_hint(std::next(front), address, front->second);
  front->second.end = address;
  return back;
}

template <class Visit>
void Directory::look(Span span, Visit visit) {
  if (span.empty()) {
    return;
  }
  for (auto entry = first_overlap(span.begin); entry != entries_.end() && entry->first < span.end;
       ++entry) {
    visit(entry->second, span.common({entry->first, entry->second.end}));
  }
}

template <class Visit>
void Directory::change(Span span, Storage* storage, Visit visit) {
  auto entry = cut(span.begin);
  auto first = entries_.end();
  for (std::uintptr_t covered = span.begin; covered < span.end; ++entry) {
    const std::uintptr_t next =
        entry == entries_.end() ? span.end : std::min(span.end, entry->first);
    if (next > covered && storage != nullptr) {
      entry = entries_.emplace_hint(entry, covered, Entry{});
      entry->second.end = next;
    } else if (next == span.end) {
      break;
    } else if (entry->second.end > span.end) {
      cut(span.end);
    }
    if (storage != nullptr) {
      entry->second.storage = storage;
    }
    first = first == entries_.end() ? entry : first;
    covered = entry->second.end;
    visit(entry->second, Span{entry->first, covered});
  }
  tidy(first, span.end);
}

/// Drops entries that say nothing, and joins neighbours that say the same.
void Directory::tidy(Map::iterator first, std::uintptr_t end) {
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
      if (front.end == entry->first && front.storage == back.storage && front.home == back.home &&
          front.replicas == back.replicas && front.arriving == back.arriving &&
          front.busy == back.busy && front.spoiled == back.spoiled) {
        front.end = back.end;
        entry = entries_.erase(entry);
        continue;
      }
    }
    kept = entry++;
  }
  if (in_use_.load(std::memory_order_relaxed) == entries_.empty()) {
    in_use_.store(!entries_.empty(), std::memory_order_release);
  }
}

void Directory::drop_replica(Entry& entry, Span span, Replica* replica) {
  entry.replicas.erase_if([&](const Replica* other) { return other == replica; });
  replica->valid_bytes -= span.size();
  list_if_stale(*replica);
}

void Directory::list_if_stale(Replica& replica) {
  if (replica.valid_bytes == 0 && !replica.foreign && !replica.listed_stale) {
    replica.listed_stale = true;
    stale_.push_back(&replica);
    any_stale_.store(true, std::memory_order_release);
  }
}

void Directory::check_stale(Replica& replica) {
  const std::lock_guard lock(mutex_);
  list_if_stale(replica);
}

void Directory::drop_replicas(Entry& entry, Span span, const Replica* except) {
  for (std::size_t index = entry.replicas.size(); index-- > 0;) {
    if (entry.replicas[index] != except) {
      drop_replica(entry, span, entry.replicas[index]);
    }
  }
  entry.arriving.reset();
}

void Directory::mark_spoiled(Entry& entry, Span span, const FailurePtr& failure) {
  drop_replicas(entry, span);
  entry.home = true;
  entry.spoiled = failure;
}

void Directory::start_download(Entry& entry, Span span) {
  if (entry.home || entry.arriving) {
    return;
  }
  auto transfer = std::make_shared<Transfer>();
  transfer->span = span;
  transfer->storage = entry.storage;
  transfer->source = entry.replicas[0];
  transfer->after = entry.busy;
  ++transfer->source->downloads;
  entry.storage->mark_written();
  entry.arriving = transfer;
  entry.busy.push_back(transfer);
  transfer->source->device->download(transfer);
}

bool Directory::is_on(const Entry& entry, const Accelerator* device) {
  return device == nullptr
             ? entry.home
             : std::any_of(entry.replicas.begin(), entry.replicas.end(),
                           [&](const Replica* replica) { return replica->device == device; });
}

FailurePtr Directory::spoiled_input(const Node& node) {
  FailurePtr failure;
  for (const Argument& argument : node.arguments) {
    if (is_data(argument) && reads(argument)) {
      look(span_of(argument),
           [&](const Entry& entry, Span /*span*/) { failure = failure ? failure : entry.spoiled; });
    }
  }
  return failure;
}

/// Starts the downloads that the node needs, and returns how many transfers it now waits for.
std::uint32_t Directory::await_transfers(Node& node, const Accelerator* device) {
  std::uint32_t count = 0;
  const auto await = [&](Transfer& transfer) {
    if (!transfer.done && (transfer.waiting.empty() || transfer.waiting.back() != &node)) {
      transfer.waiting.push_back(&node);
      ++count;
    }
  };
  for (const Argument& argument : node.arguments) {
    if (!is_data(argument)) {
      continue;
    }
    bool missing = false;
    look(span_of(argument), [&](const Entry& entry, Span /*span*/) {
      missing |= reads(argument) && !entry.home && !is_on(entry, device);
      for (const TransferPtr& transfer : entry.busy) {
        if (device == nullptr && writes(argument)) {
          await(*transfer);
        }
      }
    });
    if (missing) {
      change(span_of(argument), nullptr, [&](Entry& entry, Span span) {
        if (!entry.home && !is_on(entry, device)) {
          start_download(entry, span);
          await(*entry.arriving);
        }
      });
    }
  }
  return count;
}

bool Directory::acquire(Node& node, const Accelerator* device) {
  const bool takes_spoiled =
      node.kind == Kind::action || node.kind == Kind::tail || node.kind == Kind::touch;
  FailurePtr failure;
  {
    const std::lock_guard lock(mutex_);
    failure = takes_spoiled ? nullptr : spoiled_input(node);
    if (node.kind == Kind::touch) {
      node.details.failure = spoiled_input(node);  // its write is about to clear the mark
    }
    if (!failure) {
      if (const std::uint32_t count = await_transfers(node, device); count != 0) {
        node.pending.store(count, std::memory_order_relaxed);
        return false;
      }
      for (const Argument& argument : node.arguments) {
        if (device == nullptr && is_data(argument) && writes(argument)) {
          change(span_of(argument), nullptr, [&](Entry& entry, Span span) {
            drop_replicas(entry, span);
            entry.home = true;
            if (argument.role == Role::out) {
              entry.spoiled.reset();
            }
          });
        }
      }
    }
  }
  if (failure) {
    fail(node, failure);
  }
  return true;
}

bool Directory::find_settled(const Node& node, const Accelerator& device,
                             SmallVector<Replica*, 8>& replicas) {
  const std::lock_guard lock(mutex_);
  for (const Argument& argument : node.arguments) {
    if (!is_data(argument)) {
      replicas.push_back(nullptr);
      continue;
    }
    const Span span = span_of(argument);
    const auto found = entries_.find(span.begin);
    if (found == entries_.end() || found->second.end != span.end ||
        found->second.replicas.size() != 1) {
      return false;
    }
    const Entry& entry = found->second;
    Replica* replica = entry.replicas[0];
    if (replica->device != &device || replica->span != span || replica->unsent != 0 ||
        (writes(argument) && (entry.home || entry.arriving))) {
      return false;
    }
    replicas.push_back(replica);
  }
  return true;
}

FailurePtr Directory::spoiled(Span span) {
  FailurePtr failure;
  const std::lock_guard lock(mutex_);
  look(span,
       [&](const Entry& entry, Span /*span*/) { failure = failure ? failure : entry.spoiled; });
  return failure;
}

Directory::Whereabouts Directory::locate(Span span, const Accelerator* device) {
  Whereabouts bytes;
  if (in_use()) {
    const std::lock_guard lock(mutex_);
    look(span, [&](const Entry& entry, Span part) {
      if (device != nullptr && is_on(entry, device)) {
        bytes.here += part.size();
      } else if (!entry.home) {
        bytes.elsewhere += part.size();
      }
    });
  }
  (device == nullptr ? bytes.here : bytes.at_home) = span.size() - bytes.here - bytes.elsewhere;
  return bytes;
}

Replica* Directory::best_replica(Span span, const Accelerator& device, std::size_t alignment) {
  struct Candidate {
    Replica* replica;
    std::size_t bytes;
  };
  SmallVector<Candidate, 4> candidates;
  const std::lock_guard lock(mutex_);
  look(span, [&](const Entry& entry, Span part) {
    for (Replica* replica : entry.replicas) {
      const bool fits =
          replica->span == span || (alignment != 0 && replica->span.contains(span) &&
                                    (span.begin - replica->span.begin) % alignment == 0);
      if (replica->device != &device || !fits) {
        continue;
      }
      auto* known = std::find_if(candidates.begin(), candidates.end(),
                                 [&](const Candidate& other) { return other.replica == replica; });
      if (known != candidates.end()) {
        known->bytes += part.size();
      } else {
        candidates.push_back({replica, part.size()});
      }
    }
  });
  // On a tie the larger one wins, so that a piece and the piece with its halo come to share one.
  const auto* best = std::max_element(candidates.begin(), candidates.end(),
                                      [](const Candidate& left, const Candidate& right) {
                                        return std::pair(left.bytes, left.replica->span.size()) <
                                               std::pair(right.bytes, right.replica->span.size());
                                      });
  return candidates.empty() ? nullptr : best->replica;
}

void Directory::plan_read(Replica& replica, Span span, Storage* storage, std::vector<Move>& moves) {
  const std::size_t earlier = moves.size();
  const std::lock_guard lock(mutex_);
  change(span, storage, [&](Entry& entry, Span part) {
    if (entry.spoiled || entry.replicas.contains(&replica)) {
      return;
    }
    // Bytes that another replica still awaits are also at home.
    Replica* from = nullptr;
    for (Replica* other : entry.replicas) {
      if (other->device == replica.device && (other->unsent == 0 || !entry.home)) {
        from = other;
      }
    }
    if (moves.size() > earlier && moves.back().from == from &&
        moves.back().span.end == part.begin) {
      moves.back().span.end = part.end;
    } else {
      moves.push_back({part, from});
    }
    entry.replicas.push_back(&replica);
    replica.valid_bytes += part.size();
  });
}

void Directory::undo_read(Replica& replica, Span span) {
  const std::lock_guard lock(mutex_);
  change(span, nullptr, [&](Entry& entry, Span part) {
    if (entry.replicas.contains(&replica)) {
      drop_replica(entry, part, &replica);
    }
  });
}

void Directory::commit_write(Replica& replica, Span span, Storage* storage) {
  const std::lock_guard lock(mutex_);
  change(span, storage, [&](Entry& entry, Span part) {
    drop_replicas(entry, part, &replica);
    if (entry.replicas.empty()) {
      entry.replicas.push_back(&replica);
      replica.valid_bytes += part.size();
    }
    entry.home = false;
    entry.spoiled.reset();
  });
}

TransferPtr Directory::begin_upload(Span span, Storage* storage) {
  auto transfer = std::make_shared<Transfer>();
  transfer->span = span;
  const std::lock_guard lock(mutex_);
  change(span, storage, [&](Entry& entry, Span /*part*/) { entry.busy.push_back(transfer); });
  return transfer;
}

void Directory::send_home(Span span) {
  const std::lock_guard lock(mutex_);
  change(span, nullptr, start_download);
}

void Directory::finish(Transfer& transfer, const FailurePtr& failure) {
  std::vector<Node*> ready;
  {
    const std::lock_guard lock(mutex_);
    transfer.done = true;
    transfer.after.clear();
    if (transfer.source != nullptr) {
      --transfer.source->downloads;
    }
    change(transfer.span, nullptr, [&](Entry& entry, Span part) {
      if (entry.arriving.get() != &transfer) {
        return;
      }
      if (failure) {
        mark_spoiled(entry, part, failure);
        entry.storage->core().failures.add(failure, UINT64_MAX);
      }
      entry.arriving.reset();
      entry.home = true;
    });
    ready.swap(transfer.waiting);
    std::erase_if(ready, [](Node* node) { return node->pending.fetch_sub(1) != 1; });
  }
  for (Node* node : ready) {
    node->core->scheduler.resume(*node);
  }
}

Directory::Eviction Directory::evict(Replica& replica) {
  const std::lock_guard lock(mutex_);
  if (replica.downloads != 0) {
    return Eviction::busy;
  }
  if (replica.valid_bytes != 0) {
    bool dirty = false;
    look(replica.span, [&](const Entry& entry, Span /*part*/) {
      dirty |= !entry.home && entry.replicas.size() == 1 && entry.replicas[0] == &replica;
    });
    if (dirty) {
      return Eviction::dirty;
    }
    change(replica.span, nullptr, [&](Entry& entry, Span part) {
      if (entry.replicas.contains(&replica)) {
        drop_replica(entry, part, &replica);
      }
    });
  }
  if (std::exchange(replica.listed_stale, false)) {
    std::erase(stale_, &replica);
    any_stale_.store(!stale_.empty(), std::memory_order_release);
  }
  return Eviction::dropped;
}

void Directory::take_stale(const Accelerator& device, std::vector<Replica*>& replicas) {
  const std::lock_guard lock(mutex_);
  std::erase_if(stale_, [&](Replica* replica) {
    if (replica->device != &device || replica->downloads != 0) {
      return false;
    }
    replica->listed_stale = false;
    if (replica->valid_bytes == 0) {
      replicas.push_back(replica);
    }
    return true;
  });
  any_stale_.store(!stale_.empty(), std::memory_order_release);
}

void Directory::lose(const Accelerator& device, const FailurePtr& failure) {
  const std::lock_guard lock(mutex_);
  change(everything, nullptr, [&](Entry& entry, Span part) {
    for (std::size_t index = entry.replicas.size(); index-- > 0;) {
      if (entry.replicas[index]->device == &device) {
        drop_replica(entry, part, entry.replicas[index]);
      }
    }
    if (!entry.home && entry.replicas.empty()) {
      mark_spoiled(entry, part, failure);
      entry.storage->core().failures.add(failure, UINT64_MAX);
    }
  });
  std::erase_if(stale_, [&](const Replica* replica) { return replica->device == &device; });
  any_stale_.store(!stale_.empty(), std::memory_order_release);
}

void Directory::spoil(Span span, Storage* storage, const FailurePtr& failure) {
  const std::lock_guard lock(mutex_);
  change(span, storage, [&](Entry& entry, Span part) { mark_spoiled(entry, part, failure); });
}

void Directory::forget(Span span) {
  if (in_use()) {
    const std::lock_guard lock(mutex_);
    change(span, nullptr, [&](Entry& entry, Span part) { mark_spoiled(entry, part, nullptr); });
  }
}

std::vector<Span> Directory::known_spans(const Storage* storage) {
  std::vector<Span> spans;
  const std::lock_guard lock(mutex_);
  look(everything, [&](const Entry& entry, Span part) {
    if (storage != nullptr && entry.storage != storage) {
      return;
    }
    if (!spans.empty() && spans.back().end == part.begin) {
      spans.back().end = part.end;
    } else {
      spans.push_back(part);
    }
  });
  return spans;
}

}  // namespace ceria::detail
