#pragma once

#include "TaskManager/base/locks.hpp"

#include <cstddef>
#include <memory>
#include <unordered_map>
#include <vector>

namespace ceria::detail {

/// The value that copies of a `Param` share.
class ParamCell : public std::enable_shared_from_this<ParamCell> {
 public:
  ParamCell(const void* value, std::size_t bytes);

  /// False, and nothing is stored, during a replay that another than the calling `task` asked for.
  /// Outside a task, that is null.
  bool store(const void* value, const void* task);
  void load(void* value) const;

  /// Counts a replay that begins (1) or ends (-1) to use the value, by the task that asked for it.
  void count_replay(const void* task, int change) const noexcept;

  const std::size_t size;

 private:
  mutable Mutex mutex_;
  std::vector<std::byte> value_ CERIA_GUARDED_BY(mutex_);
  /// Few tasks replay at once.
  mutable std::vector<std::pair<const void*, int>> replays_ CERIA_GUARDED_BY(mutex_);
};

/// The `Param`s of a recording, and where each one's value lies among those of a replay.
class ParamLayout {
 public:
  void add(const ParamCell& cell);
  void add(const ParamLayout& other);

  void load(std::byte* values) const;
  void count_replay(const void* task, int change) const noexcept;
  [[nodiscard]] std::size_t offset_of(const ParamCell& cell) const { return offsets_.at(&cell); }

  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  [[nodiscard]] std::size_t alignment() const { return alignment_; }

 private:
  std::vector<std::shared_ptr<const ParamCell>> cells_;
  std::unordered_map<const ParamCell*, std::size_t> offsets_;
  std::size_t bytes_ = 0;
  std::size_t alignment_ = 1;
};

/// The values that one replay has read.
struct ParamValues {
  const ParamLayout* layout = nullptr;
  const std::byte* bytes = nullptr;

  [[nodiscard]] const std::byte* of(const ParamCell& cell) const {
    return bytes + layout->offset_of(cell);
  }
};

}  // namespace ceria::detail
