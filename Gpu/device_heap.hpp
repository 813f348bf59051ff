#pragma once

#include "Gpu/device_context.hpp"
#include "TaskManager/base/persist.hpp"

#include <list>
#include <map>
#include <optional>
#include <vector>

namespace ceria::detail {

/// One block for each access of a task; null where it needs none.
using Blocks = Sure<std::vector, DeviceBlock*>;

/// A device's memory: the blocks that hold data, and a pool of those that held some. It makes room
/// from the pool, then by dropping clean blocks, then by writing back, least recently used first.
class DeviceHeap {
 public:
  explicit DeviceHeap(DeviceContext& context) : context_(context) {}
  DeviceHeap(const DeviceHeap&) = delete;
  DeviceHeap& operator=(const DeviceHeap&) = delete;
  ~DeviceHeap() { write_off(); }

  /// Pins all of a task's blocks or none, so that tasks cannot starve each other. False means that
  /// room is being made. Throws if there will never be enough.
  bool reserve(const DeviceJob& job, Blocks& blocks);
  void pin(DeviceBlock& block);
  void unpin(DeviceBlock& block);
  void unpin(Blocks& blocks);

  /// Gives memory back to the driver until the card has room for `bytes`, as far as it can now.
  void make_room(std::size_t bytes);

  /// Stops counting the memory of a lost device against its card. The blocks stay until the end,
  /// since downloads on their way here still name them.
  void write_off() { uncount(held_); }

 private:
  enum class Outcome { done, waiting, stuck };

  Outcome try_reserve(const DeviceJob& job, Blocks& blocks, bool tight);
  std::optional<Allocation> obtain(std::size_t bytes, bool tight);
  std::optional<Allocation> from_pool(std::size_t bytes, bool tight);
  std::optional<Allocation> from_driver(std::size_t bytes);
  [[nodiscard]] bool has_room(std::size_t bytes) const;
  bool host_has_room(std::size_t bytes);
  std::nullopt_t refused();
  [[nodiscard]] std::string why_stuck() const;
  [[nodiscard]] bool is_roomy(std::size_t bytes) const;
  bool free_idle();
  bool evict(std::size_t wanted);
  void retire(DeviceBlock& block);
  void collect_stale();
  void uncount(std::size_t bytes);

  DeviceContext& context_;
  std::list<DeviceBlock> blocks_;  ///< least recently used first
  std::multimap<std::size_t, Allocation> pool_;
  std::size_t pooled_bytes_ = 0;
  std::size_t held_ = 0;
  std::size_t driver_limit_ = SIZE_MAX;  ///< what was held when the driver last refused
  std::int64_t refused_at_ = 0;
  /// The last request failed only for what the card's other API held, which may be free by now.
  bool crowded_out_ = false;
  bool last_attempt_ = false;        ///< all else has made way for the task that is reserving
  std::size_t unchecked_bytes_ = 0;  ///< asked for since the host last had room
  std::uint64_t last_serial_ = 0;
  const DeviceJob* tight_for_ = nullptr;  ///< waits for room, and fits only if nothing is wasted
  std::vector<Replica*> stale_;
};

}  // namespace ceria::detail
