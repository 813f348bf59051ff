#include "Gpu/device_heap.hpp"

#include "Gpu/host_memory.hpp"
#include "TaskManager/base/clock.hpp"
#include "TaskManager/base/scratch.hpp"
#include "TaskManager/base/text.hpp"

#include <bit>

namespace ceria::detail {
namespace {

/// Rounded up by at most a quarter, so that pieces of uneven sizes find each other's memory.
std::size_t size_class(std::size_t bytes) {
  return round_up(bytes, std::max<std::size_t>(std::bit_floor(bytes) / 4, 1));
}

/// The earlier access whose block this one uses, or else its own index.
std::size_t first_of_block(const DeviceJob& job, std::size_t index) {
  const DataAccess& access = job.data[index];
  if (job.batch != nullptr) {
    return job.batch->stretch_of(span_of(access));
  }
  for (std::size_t earlier = 0; earlier < index && is_data(access); ++earlier) {
    if (is_data(job.data[earlier]) && span_of(job.data[earlier]) == span_of(access)) {
      return earlier;
    }
  }
  return index;
}

/// What a new block for an access stands for. The copy of a reduction may be larger than its
/// buffer.
Span span_for(const DeviceJob& job, std::size_t index) {
  const Span span = span_of(job.data[index]);
  if (job.data[index].role != Role::reduce) {
    return span;
  }
  const auto earlier = std::ranges::count(job.data.first(index), Role::reduce, &DataAccess::role);
  return {span.begin, span.begin + job.work->copy_bytes(job.work->reduction(earlier))};
}

}  // namespace

void DeviceHeap::uncount(std::size_t bytes) {
  held_ -= bytes;
  context_.budget.used -= bytes;
  context_.counters.memory = held_;
}

bool DeviceHeap::has_room(std::size_t bytes) const {
  return held_ + bytes <= driver_limit_ && context_.budget.used + bytes <= context_.budget.cap;
}

/// Whether memory is plentiful enough to be wasted for the sake of fewer calls of the driver.
bool DeviceHeap::is_roomy(std::size_t bytes) const {
  return bytes <= 4 * tuning::largest_piece && driver_limit_ == SIZE_MAX &&
         2 * bytes <= context_.accelerator.info().max_allocation &&
         context_.budget.used + 2 * bytes <= context_.budget.cap / 4;
}

void DeviceHeap::retire(DeviceBlock& block) {
  pooled_bytes_ += block.allocation.bytes;
  persist([&] { pool_.emplace(block.allocation.bytes, std::move(block.allocation)); });
  blocks_.erase(block.place);
}

void DeviceHeap::collect_stale() {
  if (!context_.directory.any_stale()) {
    return;
  }
  stale_.clear();
  context_.directory.take_stale(context_.accelerator, stale_);
  for (Replica* replica : stale_) {
    auto& block = static_cast<DeviceBlock&>(*replica);
    block.maybe_empty = true;
    if (block.pins == 0) {
      retire(block);
    }
  }
}

std::optional<Allocation> DeviceHeap::from_pool(std::size_t bytes, bool tight) {
  const auto first = pool_.lower_bound(bytes);
  const std::size_t most = tight ? bytes : bytes + (is_roomy(bytes) ? bytes : bytes / 4);
  auto fit = first;
  std::size_t busy = 0;
  const std::size_t stages = context_.manager.settings.stages;
  const auto fits = [&] { return fit != pool_.end() && fit->first <= most && busy < stages; };
  for (; fits() && !context_.queues.idle(fit->second.hazards); ++fit) {
    ++busy;
  }
  if (!fits()) {
    // Memory that is still in use makes its next user wait on the device, so it is a last resort.
    if (busy == 0 || (busy < stages && has_room(bytes))) {
      return std::nullopt;
    }
    fit = first;
  }
  pooled_bytes_ -= fit->first;
  return std::move(pool_.extract(fit).mapped());
}

bool DeviceHeap::host_has_room(std::size_t bytes) {
  unchecked_bytes_ += bytes;
  if (!context_.accelerator.info().uses_host_memory ||
      unchecked_bytes_ < tuning::bytes_per_memory_check) {
    return true;
  }
  const AvailableMemory host = host_memory(context_.manager);
  // A task that is alone here may take what the host would keep for writing back.
  if (last_attempt_ ? held_ + bytes > host.bytes : bytes > room_for_copies(host, held_)) {
    return false;
  }
  unchecked_bytes_ = 0;
  return true;
}

std::nullopt_t DeviceHeap::refused() {
  driver_limit_ = held_;
  refused_at_ = now();
  crowded_out_ = false;
  return std::nullopt;
}

std::string DeviceHeap::why_stuck() const {
  if (context_.accelerator.info().uses_host_memory) {
    const AvailableMemory host = host_memory(context_.manager);
    return text(", whose memory is the host's, and ", size_text(host.bytes), " is available ",
                host.bound, "; use split() or smaller slices");
  }
  return text(", but the driver gives less, although there should be room for ",
              size_text(context_.budget.cap), "; is another program using the device?");
}

std::optional<Allocation> DeviceHeap::from_driver(std::size_t bytes) {
  crowded_out_ = held_ + bytes <= std::min<std::size_t>(driver_limit_, context_.budget.cap);
  if (!has_room(bytes)) {
    return std::nullopt;
  }
  if (!host_has_room(bytes)) {
    return refused();
  }
  held_ += bytes;
  if (context_.budget.used.fetch_add(bytes) + bytes > context_.budget.cap) {
    uncount(bytes);  // the card's other API was quicker
    return std::nullopt;
  }
  try {
    Allocation allocation{
        persist([&] { return context_.device.allocate(bytes); }), bytes, ++last_serial_, {}};
    context_.counters.memory = held_;
    return allocation;
  } catch (const Error& error) {
    uncount(bytes);
    if (error.code() != ErrorCode::out_of_memory) {
      throw;
    }
    return refused();
  }
}

bool DeviceHeap::free_idle() {
  const auto idle = std::find_if(pool_.rbegin(), pool_.rend(), [&](const auto& entry) {
    return context_.queues.idle(entry.second.hazards);
  });
  if (idle == pool_.rend()) {
    return false;
  }
  const std::size_t bytes = idle->first;
  pool_.erase(std::prev(idle.base()));
  pooled_bytes_ -= bytes;
  uncount(bytes);
  return true;
}

/// Moves one clean block to the pool. If there is none, starts writing back and returns false.
bool DeviceHeap::evict(std::size_t wanted) {
  constexpr std::size_t most_looks = 64;
  Directory& directory = context_.directory;
  SmallVector<DeviceBlock*, most_looks> dirty;
  std::size_t leaving = 0;
  std::size_t looks = 0;
  bool dropped = false;
  for (auto block = blocks_.begin(); block != blocks_.end() && looks < most_looks; ++block) {
    if (block->pins != 0) {
      continue;
    }
    ++looks;
    const Directory::Eviction state = directory.evict(*block);
    if (state == Directory::Eviction::dropped) {
      ++context_.counters.evictions;
      retire(*block);
      dropped = true;
      break;
    }
    if (state == Directory::Eviction::busy) {
      leaving += block->allocation.bytes;
    } else {
      dirty.push_back(&*block);
    }
  }
  // More than is wanted now, so that the next tasks find clean blocks and the link stays busy.
  const std::size_t ahead =
      wanted + std::min(context_.budget.cap / 4, context_.manager.settings.stages * wanted);
  for (std::size_t index = 0; !dropped && index < dirty.size() && leaving < ahead; ++index) {
    directory.send_home(dirty[index]->span);
    leaving += dirty[index]->allocation.bytes;
  }
  return dropped;
}

std::optional<Allocation> DeviceHeap::obtain(std::size_t bytes, bool tight) {
  while (true) {
    std::optional<Allocation> allocation = from_pool(bytes, tight);
    allocation = allocation ? std::move(allocation)
                            : from_driver(!tight && is_roomy(bytes) ? size_class(bytes) : bytes);
    if (allocation) {
      return allocation;
    }
    if (!free_idle() && (pooled_bytes_ >= bytes || !evict(bytes))) {
      return std::nullopt;
    }
  }
}

void DeviceHeap::make_room(std::size_t bytes) {
  collect_stale();
  while (context_.budget.used + bytes > context_.budget.cap && (free_idle() || evict(bytes))) {
  }
}

/// A `tight` attempt takes nothing larger than it needs.
DeviceHeap::Outcome DeviceHeap::try_reserve(const DeviceJob& job, Blocks& blocks, bool tight) {
  blocks.assign(job.data.size(), nullptr);
  const auto pin = [&](std::size_t index, DeviceBlock* block) {
    blocks[index] = block;
    if (block != nullptr) {
      this->pin(*block);
    }
  };
  for (std::size_t index = 0; index < blocks.size(); ++index) {
    const DataAccess& access = job.data[index];
    if (!is_data(access) || first_of_block(job, index) != index) {
      continue;
    }
    Replica* replica = access.storage->foreign ? access.storage->foreign->replica.get() : nullptr;
    if (replica == nullptr || replica->device != &context_.accelerator) {
      const std::size_t alignment =
          tight ? 0 : std::max<std::size_t>(context_.accelerator.alignment(), 8);
      replica = context_.directory.best_replica(span_of(access), context_.accelerator, alignment);
    }
    auto* block = static_cast<DeviceBlock*>(replica);
    const bool oversized =
        tight && block != nullptr && !block->foreign && block->allocation.bytes != bytes_of(access);
    pin(index, oversized ? nullptr : block);
  }
  for (std::size_t index = 0; index < blocks.size(); ++index) {
    const DataAccess& access = job.data[index];
    if (blocks[index] != nullptr || bytes_of(access) == 0) {
      continue;
    }
    if (const std::size_t first = first_of_block(job, index); first != index) {
      pin(index, blocks[first]);
      continue;
    }
    std::optional<Allocation> allocation = obtain(span_for(job, index).size(), tight);
    if (!allocation) {
      const bool others =
          !pool_.empty() ||
          std::any_of(blocks_.begin(), blocks_.end(), [&](const DeviceBlock& block) {
            return block.pins >
                       static_cast<std::size_t>(std::count(blocks.begin(), blocks.end(), &block)) ||
                   block.pins == 0;
          });
      unpin(blocks);
      return others ? Outcome::waiting : Outcome::stuck;
    }
    DeviceBlock& block = *persist([&] { return &blocks_.emplace_back(); });
    block.place = std::prev(blocks_.end());
    block.span = span_for(job, index);
    block.device = &context_.accelerator;
    block.allocation = std::move(*allocation);
    block.allocation.cleared.second *= access.role == Role::reduce ? 1 : 0;
    pin(index, &block);
  }
  return Outcome::done;
}

bool DeviceHeap::reserve(const DeviceJob& job, Blocks& blocks) {
  std::size_t need = 0;
  for (const DataAccess& access : job.data) {
    need += bytes_of(access);
  }
  Budget& budget = context_.budget;
  const Accelerator* self = &context_.accelerator;
  if (driver_limit_ != SIZE_MAX && self->info().uses_host_memory &&
      now() - refused_at_ > tuning::host_recovers) {
    driver_limit_ = SIZE_MAX;
  }
  Outcome outcome = Outcome::stuck;
  // Blocks larger than they need be are tried first, and a driver that has refused is asked again.
  for (int attempt = tight_for_ == &job ? 1 : 0; outcome == Outcome::stuck && attempt < 3;
       ++attempt) {
    last_attempt_ = attempt == 2;
    driver_limit_ = last_attempt_ ? SIZE_MAX : driver_limit_;
    collect_stale();
    outcome = try_reserve(job, blocks, attempt != 0);
    tight_for_ = attempt != 0 && outcome == Outcome::waiting ? &job : nullptr;
  }
  if (outcome == Outcome::stuck && (crowded_out_ || budget.used > held_)) {
    const Accelerator* nobody = nullptr;
    if (budget.starving.compare_exchange_strong(nobody, self) || nobody == self) {
      // If it is the driver that refuses, the other API must give up all it can.
      budget.wanted =
          driver_limit_ != SIZE_MAX ? budget.cap.load() : std::min<std::size_t>(need, budget.cap);
    }
    return false;
  }
  if (outcome != Outcome::waiting && budget.starving.load(std::memory_order_relaxed) == self) {
    budget.starving = nullptr;
  }
  if (outcome == Outcome::stuck) {
    driver_limit_ = SIZE_MAX;
    throw Error(ErrorCode::out_of_memory,
                text(job.name(), " needs ", size_text(need), " on ", self->info().id, why_stuck()));
  }
  return outcome == Outcome::done;
}

void DeviceHeap::pin(DeviceBlock& block) {
  if (block.pins++ == 0 && !block.foreign) {
    blocks_.splice(blocks_.end(), blocks_, block.place);
  }
}

void DeviceHeap::unpin(DeviceBlock& block) {
  if (--block.pins == 0 && std::exchange(block.maybe_empty, false)) {
    context_.directory.check_stale(block);
  }
}

void DeviceHeap::unpin(Blocks& blocks) {
  for (DeviceBlock* block : blocks) {
    if (block != nullptr) {
      unpin(*block);
    }
  }
  blocks.clear();
}

}  // namespace ceria::detail
