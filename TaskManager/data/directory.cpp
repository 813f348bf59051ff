#include "TaskManager/data/directory.hpp"

#include "TaskManager/accelerator.hpp"
#include "TaskManager/core.hpp"
#include "TaskManager/data/storage.hpp"
#include "TaskManager/task/lifecycle.hpp"

namespace ceria::detail {
namespace {
constexpr Span everything{0, UINTPTR_MAX};
}

void Directory::drop_replica(Entry& entry, Replica* replica) {
  if (entry.replicas.contains(replica)) {
    entry.replicas.erase_if([&](const Replica* other) { return other == replica; });
    replica->valid_bytes -= entry.span.size();
    stale_.add_if_stale(*replica);
  }
}

void Directory::check_stale(Replica& replica) {
  const std::lock_guard lock(mutex_);
  stale_.add_if_stale(replica);
}

void Directory::drop_replicas(Entry& entry, const Replica* except) {
  for (std::size_t index = entry.replicas.size(); index-- > 0;) {
    if (entry.replicas[index] != except) {
      drop_replica(entry, entry.replicas[index]);
    }
  }
  entry.arriving.reset();
}

void Directory::mark_spoiled(Entry& entry, const FailurePtr& failure) {
  drop_replicas(entry);
  entry.home = true;
  entry.spoiled = failure;
}

void Directory::start_download(Entry& entry) {
  if (entry.home || entry.arriving) {
    return;
  }
  auto transfer = std::make_shared<Transfer>();
  transfer->span = entry.span;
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

FailurePtr Directory::first_failure(Span span) {
  FailurePtr failure;
  locations_.look(span, [&](const Entry& entry, Span /*part*/) {
    failure = failure ? failure : entry.spoiled;
  });
  return failure;
}

FailurePtr Directory::spoiled_input(const Node& node) {
  FailurePtr failure;
  for (const Argument& argument : node.arguments) {
    if (!failure && is_data(argument) && reads(argument)) {
      failure = first_failure(span_of(argument));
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
    locations_.look(span_of(argument), [&](const Entry& entry, Span /*span*/) {
      missing |= reads(argument) && !entry.home && !is_on(entry, device);
      for (const TransferPtr& transfer : entry.busy) {
        if (device == nullptr && writes(argument)) {
          await(*transfer);
        }
      }
    });
    if (missing) {
      locations_.change(span_of(argument), nullptr, [&](Entry& entry) {
        if (!entry.home && !is_on(entry, device)) {
          start_download(entry);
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
          locations_.change(span_of(argument), nullptr, [&](Entry& entry) {
            drop_replicas(entry);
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
    const Entry* entry = locations_.find(span);
    if (entry == nullptr || entry->replicas.size() != 1) {
      return false;
    }
    Replica* replica = entry->replicas[0];
    if (replica->device != &device || replica->span != span || replica->unsent != 0 ||
        (writes(argument) && (entry->home || entry->arriving))) {
      return false;
    }
    replicas.push_back(replica);
  }
  return true;
}

FailurePtr Directory::spoiled(Span span) {
  const std::lock_guard lock(mutex_);
  return first_failure(span);
}

Directory::Whereabouts Directory::locate(Span span, const Accelerator* device) {
  Whereabouts bytes;
  if (in_use()) {
    const std::lock_guard lock(mutex_);
    locations_.look(span, [&](const Entry& entry, Span part) {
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
  locations_.look(span, [&](const Entry& entry, Span part) {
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
  locations_.change(span, storage, [&](Entry& entry) {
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
        moves.back().span.end == entry.span.begin) {
      moves.back().span.end = entry.span.end;
    } else {
      moves.push_back({entry.span, from});
    }
    entry.replicas.push_back(&replica);
    replica.valid_bytes += entry.span.size();
  });
}

void Directory::undo_read(Replica& replica, Span span) {
  const std::lock_guard lock(mutex_);
  locations_.change(span, nullptr, [&](Entry& entry) { drop_replica(entry, &replica); });
}

void Directory::commit_write(Replica& replica, Span span, Storage* storage) {
  const std::lock_guard lock(mutex_);
  locations_.change(span, storage, [&](Entry& entry) {
    drop_replicas(entry, &replica);
    if (entry.replicas.empty()) {
      entry.replicas.push_back(&replica);
      replica.valid_bytes += entry.span.size();
    }
    entry.home = false;
    entry.spoiled.reset();
  });
}

TransferPtr Directory::begin_upload(Span span, Storage* storage) {
  auto transfer = std::make_shared<Transfer>();
  transfer->span = span;
  const std::lock_guard lock(mutex_);
  locations_.change(span, storage, [&](Entry& entry) { entry.busy.push_back(transfer); });
  return transfer;
}

void Directory::send_home(Span span) {
  const std::lock_guard lock(mutex_);
  locations_.change(span, nullptr, start_download);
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
    locations_.change(transfer.span, nullptr, [&](Entry& entry) {
      if (entry.arriving.get() != &transfer) {
        return;
      }
      if (failure) {
        mark_spoiled(entry, failure);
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
    locations_.look(replica.span, [&](const Entry& entry, Span /*part*/) {
      dirty |= !entry.home && entry.replicas.size() == 1 && entry.replicas[0] == &replica;
    });
    if (dirty) {
      return Eviction::dirty;
    }
    locations_.change(replica.span, nullptr, [&](Entry& entry) { drop_replica(entry, &replica); });
  }
  if (replica.listed_stale) {
    stale_.remove_if([&](const Replica& other) { return &other == &replica; });
  }
  return Eviction::dropped;
}

void Directory::take_stale(const Accelerator& device, std::vector<Replica*>& replicas) {
  const std::lock_guard lock(mutex_);
  stale_.remove_if([&](Replica& replica) {
    const bool goes = replica.device == &device && replica.downloads == 0;
    if (goes && replica.valid_bytes == 0) {
      replicas.push_back(&replica);
    }
    return goes;
  });
}

void Directory::lose(const Accelerator& device, const FailurePtr& failure) {
  const std::lock_guard lock(mutex_);
  locations_.change(everything, nullptr, [&](Entry& entry) {
    for (std::size_t index = entry.replicas.size(); index-- > 0;) {
      if (entry.replicas[index]->device == &device) {
        drop_replica(entry, entry.replicas[index]);
      }
    }
    if (!entry.home && entry.replicas.empty()) {
      mark_spoiled(entry, failure);
      entry.storage->core().failures.add(failure, UINT64_MAX);
    }
  });
  stale_.forget(device);
}

void Directory::spoil(Span span, Storage* storage, const FailurePtr& failure) {
  const std::lock_guard lock(mutex_);
  locations_.change(span, storage, [&](Entry& entry) { mark_spoiled(entry, failure); });
}

void Directory::forget(Span span) {
  if (in_use()) {
    const std::lock_guard lock(mutex_);
    locations_.change(span, nullptr, [&](Entry& entry) { mark_spoiled(entry, nullptr); });
  }
}

std::vector<Span> Directory::known_spans(const Storage* storage) {
  std::vector<Span> spans;
  const std::lock_guard lock(mutex_);
  locations_.look(everything, [&](const Entry& entry, Span part) {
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
