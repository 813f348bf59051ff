#include "TaskManager/coherence/pins.hpp"

#include "TaskManager/base/persist.hpp"
#include "TaskManager/base/tuning.hpp"

#include <algorithm>

namespace ceria::detail {

Pinnable::Use& Pinnable::use_by(std::vector<Use>& uses, const MemorySpace& device) {
  const auto found = std::ranges::find(uses, &device, &Use::device);
  return found != uses.end() ? *found : *persist([&] { return &uses.emplace_back(Use{&device}); });
}

bool Pinnable::pinned_for(const MemorySpace& device) {
  return std::ranges::any_of(*uses_.lock(),
                             [&](const Use& use) { return use.pinned && use.device == &device; });
}

bool Pinnable::has_pins() { return std::ranges::any_of(*uses_.lock(), &Use::pinned); }

void Pinnable::add_pin(const MemorySpace& device, std::shared_ptr<void> pin) {
  const auto uses = uses_.lock();
  Use& use = use_by(*uses, device);
  use.pinned = true;
  use.pin = std::move(pin);
}

bool Pinnable::count_staged(const MemorySpace& device, Span bytes) {
  const auto uses = uses_.lock();
  returned_ = bytes.begin <= returned_ ? std::max(returned_, bytes.end) : returned_;
  Use& use = use_by(*uses, device);
  use.staged += bytes.size();
  return use.staged > patience_ * span.size() && returned_ == span.end &&
         !std::exchange(use.tried, true);
}

std::shared_ptr<Pinnable> Pinnable::afresh() {
  return std::make_shared<Pinnable>(span, has_pins() ? 2 * patience_ : patience_, span.begin);
}

template <class Next>
void Pins::replace(Span span, Next next) noexcept {
  if (!any_.load(std::memory_order_acquire)) {
    return;
  }
  Sure<std::vector, std::shared_ptr<Pinnable>> ended;  // outlives the lock
  const auto entries = entries_.lock();
  for (auto at = entries->first_overlap(span.begin);
       at != entries->end() && at->first < span.end;) {
    Entry& entry = at->second;
    ended.push_back(std::exchange(entry.memory, persist([&] { return next(entry); })));
    at = entry.memory ? std::next(at) : entries->erase(at);
  }
  any_.store(!entries->empty(), std::memory_order_release);
}

void Pins::add(Span span, std::uint64_t owner) {
  replace(span, [](const Entry&) { return std::shared_ptr<Pinnable>(); });
  if (span.size() < tuning::smallest_pinned_buffer) {
    return;
  }
  const Entry entry{span, owner,
                    std::make_shared<Pinnable>(span, tuning::staged_crossings, span.end)};
  const auto entries = entries_.lock();
  // Another thread may have wrapped the same array meanwhile.
  if (const auto next = entries->first_overlap(span.begin);
      next == entries->end() || next->first >= span.end) {
    entries->emplace(span.begin, entry);
    any_.store(true, std::memory_order_release);
  }
}

void Pins::remove(Span span, std::uint64_t owner) noexcept {
  replace(span, [&](const Entry& entry) { return entry.owner == owner ? nullptr : entry.memory; });
}

void Pins::unpin(Span span) noexcept {
  replace(span, [](const Entry& entry) { return entry.memory->afresh(); });
}

std::shared_ptr<Pinnable> Pins::find(Span span) {
  if (!any_.load(std::memory_order_acquire)) {
    return nullptr;
  }
  const auto entries = entries_.lock();
  const auto found = entries->first_overlap(span.begin);
  return found != entries->end() && found->second.span.contains(span) ? found->second.memory
                                                                      : nullptr;
}

bool Pins::pinned_for(Span span, const MemorySpace& device) {
  if (!any_.load(std::memory_order_acquire)) {
    return false;
  }
  // It takes no share of the memory, since the caller may hold a lock.
  const auto entries = entries_.lock();
  const auto found = entries->first_overlap(span.begin);
  return found != entries->end() && found->second.span.contains(span) &&
         found->second.memory->pinned_for(device);
}

}  // namespace ceria::detail
