#include "TaskManager/data/storage.hpp"

#include "TaskManager/core.hpp"
#include "TaskManager/data/hand_back.hpp"

namespace ceria::detail {

Storage::Storage(Core& core, std::shared_ptr<std::byte> memory, std::size_t bytes, Usage usage)
    : core_(&core),
      span_(Span::of(memory.get(), bytes)),
      pristine_(true),
      usage_(usage),
      keep_core_(core.shared_from_this()),
      memory_(std::move(memory)) {}

std::shared_ptr<Storage> Storage::share(std::unique_ptr<Storage> storage) {
  std::shared_ptr<Storage> first(storage.release(), [](Storage* unused) {
    free_after_tasks(std::unique_ptr<Storage>(unused));
  });
  first->handles_ = first;
  return first;
}

std::shared_ptr<Storage> Storage::handle() {
  return wrapped() ? std::shared_ptr<Storage>(core_->shared_from_this(), this) : handles_.lock();
}

bool Storage::pinned_for(const Accelerator& device) {
  if (usage_ != Usage::shared) {
    return false;
  }
  const std::lock_guard lock(mutex_);
  return std::any_of(pins_.begin(), pins_.end(),
                     [&](const auto& pin) { return pin.first == &device; });
}

void Storage::add_pin(const Accelerator& device, std::shared_ptr<void> pin) {
  const std::lock_guard lock(mutex_);
  pins_.emplace_back(&device, std::move(pin));
}

bool Storage::count_staged(std::size_t bytes) {
  if (usage_ != Usage::shared || span_.size() < tuning::smallest_pinned_buffer) {
    return false;
  }
  // Pinning costs about as much as two staged crossings.
  const std::size_t before = staged_.fetch_add(bytes, std::memory_order_relaxed);
  return before <= 2 * span_.size() && before + bytes > 2 * span_.size();
}

}  // namespace ceria::detail
