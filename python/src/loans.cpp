#include "python/src/loans.hpp"

namespace ceria::python {
namespace {

/// Between two trims, this much may be lent beyond as much again as was pending at the first.
constexpr std::int64_t loans_between_trims = 64;
constexpr std::int64_t bytes_between_trims = std::int64_t{128} << 20;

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

void Loans::add(Memory& memory) {
  memory.place_ = lent_.insert(lent_.end(), memory.shared_from_this());
  memory.serial_ = ++serial_;
  if (memory.kind() != Memory::Kind::allocated && memory.size() != 0) {
    arrays_.try_emplace({memory.address(), memory.size()}, &memory);
  }
  --loans_left_;
  bytes_left_ -= static_cast<std::int64_t>(memory.size());
}

void Loans::move_to_end(Memory& memory) {
  lent_.splice(lent_.end(), lent_, *memory.place_);
  memory.serial_ = ++serial_;
}

void Loans::remove(Memory& memory) {
  const auto found = arrays_.find({memory.address(), memory.size()});
  if (found != arrays_.end() && found->second == &memory) {
    arrays_.erase(found);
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
  for (auto next = lent_.begin(); next != lent_.end() && (*next)->serial_ <= serial; ++next) {
    if ((*next)->holds_ == 0) {
      unheld.push_back(*next);
    }
  }
  for (const std::shared_ptr<Memory>& memory : unheld) {
    memory->hand_back_if_idle();
  }
}

void Loans::hand_back_all_idle() {
  for (const std::shared_ptr<Memory>& memory : Memories(lent_.begin(), lent_.end())) {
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
    memory->hand_back_if_unheld();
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
    memory->uses_ = memory->moves_ = 0;  // of threads that the child does not have
    memory->end_loan();
  }
}

}  // namespace ceria::python
