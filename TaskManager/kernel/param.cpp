#include "TaskManager/kernel/param.hpp"

#include "TaskManager/base/persist.hpp"
#include "TaskManager/base/scratch.hpp"
#include "TaskManager/region/data_access.hpp"

#include <algorithm>
#include <cstring>

namespace ceria::detail {

ParamCell::ParamCell(const void* value, std::size_t bytes)
    : size(bytes),
      value_(static_cast<const std::byte*>(value), static_cast<const std::byte*>(value) + bytes) {}

bool ParamCell::store(const void* value, const void* task) {
  const Guard lock(mutex_);
  // A task's own replays have read the value at a moment that the task knows.
  if (task != nullptr && std::ranges::any_of(replays_, [&](const auto& entry) {
        return entry.first != task && entry.second != 0;
      })) {
    return false;
  }
  std::memcpy(value_.data(), value, size);
  return true;
}

void ParamCell::load(void* value) const {
  const Guard lock(mutex_);
  std::memcpy(value, value_.data(), size);
}

void ParamCell::count_replay(const void* task, int change) const noexcept {
  const Guard lock(mutex_);
  std::erase_if(replays_,
                [&](const auto& other) { return other.first != task && other.second == 0; });
  const auto entry = std::ranges::find(replays_, task, &std::pair<const void*, int>::first);
  if (entry != replays_.end()) {
    entry->second += change;
  } else {
    auto* replays = &replays_;
    persist([&] { replays->emplace_back(task, change); });
  }
}

void ParamLayout::add(const ParamCell& cell) {
  if (!offsets_.contains(&cell)) {
    const std::size_t alignment = alignment_of({.size = cell.size});
    cells_.push_back(cell.shared_from_this());
    offsets_[&cell] = round_up(bytes_, alignment);
    bytes_ = offsets_[&cell] + cell.size;
    alignment_ = std::max(alignment_, alignment);
  }
}

void ParamLayout::add(const ParamLayout& other) {
  for (const auto& cell : other.cells_) {
    add(*cell);
  }
}

void ParamLayout::load(std::byte* values) const {
  for (const auto& [cell, offset] : offsets_) {
    cell->load(values + offset);
  }
}

void ParamLayout::count_replay(const void* task, int change) const noexcept {
  for (const auto& cell : cells_) {
    cell->count_replay(task, change);
  }
}

}  // namespace ceria::detail
