#include "python/src/loans.hpp"

#include "python/src/errors.hpp"

#include <algorithm>

namespace ceria::python {
namespace {

/// Between two trims, this much may be lent beyond as much again as was pending at the first.
constexpr std::int64_t loans_between_trims = 64;
constexpr std::int64_t bytes_between_trims = std::int64_t{128} << 20;

/// The managers that have a loan.
std::vector<const Loans*>& borrowers() {
  static auto& all = *new std::vector<const Loans*>;
  return all;
}

/// Where the program sees the memory. CUDA's addresses are apart from the host's.
const std::byte* start_of(const Memory& memory) {
  return memory.on_device() ? memory.on_device()->address : memory.address();
}

bool overlap(const Memory& one, const Memory& other) {
  return std::max(start_of(one), start_of(other)) <
         std::min(start_of(one) + one.size(), start_of(other) + other.size());
}

}  // namespace

std::shared_ptr<Memory> Loans::memory_of(nb::handle array,
                                         std::optional<Memory::OnDevice> on_device) {
  const auto found = arrays_.find({static_cast<const std::byte*>(PyArray_DATA(as_ndarray(array))),
                                   static_cast<std::size_t>(PyArray_NBYTES(as_ndarray(array)))});
  std::shared_ptr<Memory> memory =
      found != arrays_.end()
          ? found->second->shared_from_this()
          : std::make_shared<Memory>(shared_from_this(), array, std::move(on_device));
  if (memory->kind() == Memory::Kind::host_array) {
    memory->add_array(array);
  }
  return memory;
}

Loans::Memories Loans::lent_to_others(const Memory& memory) const {
  Memories found;
  const auto consider = [&](Memory& theirs) {
    if (theirs.giver_ != this && overlap(memory, theirs)) {
      found.push_back(theirs.shared_from_this());
    }
  };
  const std::byte* const start = start_of(memory);
  for (const Loans* other : borrowers()) {
    if (other == this || other == memory.giver_) {
      continue;
    }
    for (auto next = other->arrays_.lower_bound({start + memory.size(), 0});
         next != other->arrays_.begin() && (--next)->first.first + other->longest_array_ > start;) {
      consider(*next->second);
    }
    for (Memory* allocation : other->allocations_) {
      consider(*allocation);
    }
  }
  return found;
}

void Loans::claim(const Memory& memory, bool writes) const {
  const Memories others = lent_to_others(memory);
  if (others.empty()) {
    return;
  }
  for (const std::shared_ptr<Memory>& theirs : others) {
    theirs->await_moves();
    theirs->hand_back_if_idle();
    if (!writes && theirs->is_lent() && !theirs->may_be_written()) {
      theirs->bring_home();
    }
  }
  // Afresh, since other threads have run meanwhile.
  for (const std::shared_ptr<Memory>& theirs : lent_to_others(memory)) {
    if (writes || theirs->may_be_written()) {
      throw Error(ErrorCode::invalid_state,
                  "the array is lent to another TaskManager, and one of the two may write it; wait "
                  "for that manager's tasks first, or use one manager for both. If both only read "
                  "it, pass it with in_()");
    }
  }
}

void Loans::add(Memory& memory) {
  if (lent_.empty()) {
    borrowers().push_back(this);
    longest_array_ = 0;
  }
  memory.is_due_ = false;
  memory.place_ = lent_.insert(lent_.end(), memory.shared_from_this());
  memory.serial_ = ++serial_;
  if (memory.kind() == Memory::Kind::allocated) {
    allocations_.insert(&memory);
  } else if (memory.size() != 0) {
    longest_array_ = std::max(longest_array_, memory.size());
    arrays_.try_emplace({memory.address(), memory.size()}, &memory);
  }
  --loans_left_;
  bytes_left_ -= static_cast<std::int64_t>(memory.size());
}

void Loans::move_to_end(Memory& memory) {
  lent_.splice(lent_.end(), lent_, *memory.place_);
  memory.serial_ = ++serial_;
  memory.is_due_ = false;
}

void Loans::mark_due(Memory& memory) {
  if (!std::exchange(memory.is_due_, true)) {
    lent_.splice(lent_.begin(), lent_, *memory.place_);
  }
}

void Loans::remove(Memory& memory) {
  const auto found = arrays_.find({memory.address(), memory.size()});
  if (found != arrays_.end() && found->second == &memory) {
    arrays_.erase(found);
  }
  allocations_.erase(&memory);
  if (lent_.size() == 1) {
    std::erase(borrowers(), this);
  }
  ++loans_left_;
  bytes_left_ += static_cast<std::int64_t>(memory.size());
  lent_.erase(*std::exchange(memory.place_, std::nullopt));
}

void Loans::prefetch(const Memory& memory, std::uint64_t serial) const {
  if (memory.is_lent() && memory.kind() == Memory::Kind::host_array && memory.serial_ <= serial) {
    memory.handle().prefetch();
  }
}

// Each hand-back lets the interpreter's lock go, so these go through copies of the list.
void Loans::hand_back_unheld(std::uint64_t serial) {
  Memories unheld;
  for (auto next = lent_.begin();
       next != lent_.end() && ((*next)->is_due_ || (*next)->serial_ <= serial); ++next) {
    if ((*next)->holds_ == 0) {
      unheld.push_back(*next);
    }
  }
  for (const std::shared_ptr<Memory>& memory : unheld) {
    memory->await_moves();
    memory->hand_back_when_idle();
  }
}

void Loans::hand_back_all_idle() {
  for (const std::shared_ptr<Memory>& memory : Memories(lent_.begin(), lent_.end())) {
    memory->await_moves();
    memory->hand_back_if_idle();
  }
}

void Loans::close() {
  is_closed_ = true;
  hand_back_all_idle();
}

void Loans::trim() {
  if (loans_left_ + loans_between_trims >= 0 && bytes_left_ + bytes_between_trims >= 0) {
    return;
  }
  std::int64_t loans = 0;
  std::int64_t bytes = 0;
  loans_left_ = bytes_left_ = INT64_MAX / 2;  // one thread trims at a time
  for (const std::shared_ptr<Memory>& memory : Memories(lent_.begin(), lent_.end())) {
    if (memory->holds_ == 0 && std::exchange(memory->is_reused_, false)) {
      continue;  // it may well be used again, and should stay on its device
    }
    if (!memory->is_held()) {
      memory->hand_back_if_idle();
    }
    if (memory->is_lent()) {
      ++loans;
      bytes += static_cast<std::int64_t>(memory->size());
    }
  }
  loans_left_ = loans;
  bytes_left_ = bytes;
}

void Loans::end_all() {
  for (const std::shared_ptr<Memory>& memory : Memories(lent_.begin(), lent_.end())) {
    // Of threads that the child does not have.
    memory->uses_ = memory->writing_uses_ = memory->moves_ = 0;
    memory->end_loan();
  }
}

}  // namespace ceria::python
