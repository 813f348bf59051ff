#include "TaskManager/coherence/storage.hpp"

#include "TaskManager/base/tuning.hpp"

namespace ceria::detail {

Storage::Storage(Context& owner, std::shared_ptr<std::byte> memory, std::size_t bytes, Usage usage)
    : context(owner),
      span_(Span::of(memory.get(), bytes)),
      pristine_(true),
      usage_(usage),
      keep_context_(owner.shared_from_this()),
      memory_(std::move(memory)) {}

std::shared_ptr<Storage> Storage::handle() {
  return wrapped() ? std::shared_ptr<Storage>(context.shared_from_this(), this) : handles.lock();
}

bool Storage::pinned_for(const MemorySpace& device) {
  if (usage_ != Usage::shared) {
    return false;
  }
  const Guard lock(mutex_);
  return std::ranges::any_of(pins_, [&](const auto& pin) { return pin.first == &device; });
}

void Storage::add_pin(const MemorySpace& device, std::shared_ptr<void> pin) {
  const Guard lock(mutex_);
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
