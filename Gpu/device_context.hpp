#pragma once

#include "Gpu/copier.hpp"
#include "Gpu/queues.hpp"
#include "Gpu/untimed_launches.hpp"
#include "TaskManager/base/signal.hpp"
#include "TaskManager/coherence/directory.hpp"
#include "TaskManager/coherence/storage.hpp"
#include "TaskManager/device/accelerator.hpp"

#include <atomic>
#include <cstdint>
#include <list>
#include <memory>
#include <vector>

namespace ceria::detail {

/// Device memory from the driver, with the operations that may still use it.
struct Allocation {
  std::unique_ptr<DeviceMemory> memory;
  std::size_t bytes = 0;
  std::uint64_t serial = 0;  ///< unlike the address, never used again
  Hazards hazards;
  /// It was the copy of a reduction, and was left with this identity in so many bytes.
  std::pair<std::uint64_t, std::size_t> cleared{};
};

/// A replica as its device knows it. Only the device's thread touches what is added here.
struct DeviceBlock : Replica {
  Allocation allocation;
  std::size_t pins = 0;      ///< tasks about to use it
  bool maybe_empty = true;   ///< worth a look when the last pin goes
  std::uint64_t faults = 0;  ///< failed uploads, which void the plans of the tasks that pin it
  FailurePtr fault;
  std::list<DeviceBlock>::iterator place;

  [[nodiscard]] Extent extent(Span part) const {
    return {allocation.memory.get(), part.begin - span.begin, part.size()};
  }
};

/// The memory of one card, which its drivers share.
struct Budget {
  std::atomic<std::size_t> cap{0};
  std::atomic<std::size_t> used{0};
  std::atomic<const Accelerator*> starving{nullptr};  ///< the others must make room for it
  std::atomic<std::size_t> wanted{0};
  std::vector<Signal*> bells;  ///< of all who share it; complete before any of their threads starts
};

struct DeviceCounters {
  std::atomic<std::uint64_t> tasks{0};
  std::atomic<std::uint64_t> uploaded{0};
  std::atomic<std::uint64_t> downloaded{0};
  std::atomic<std::uint64_t> evictions{0};
  std::atomic<std::uint64_t> memory{0};
  std::atomic<std::uint64_t> stage_memory{0};
};

/// What the parts of one device's scheduler have in common.
struct DeviceContext {
  Context& manager;
  Directory& directory;
  Accelerator& accelerator;
  Device& device;
  Budget& budget;
  Copier& copier;
  DeviceCounters& counters;
  Signal& bell;  ///< wakes the device's thread
  Queues queues;
  std::array<trace::UntimedRun, most_queues> untimed{};
  trace::LaunchLengths lengths{};
};

/// For the exception being handled: its failure, unless the device is lost, which is thrown on.
inline FailurePtr local_failure() {
  try {
    throw;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::device_lost) {
      throw;
    }
    return current_failure();
  } catch (...) {
    return current_failure();
  }
}

}  // namespace ceria::detail
