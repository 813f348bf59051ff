#pragma once

#include "TaskManager/base/failure.hpp"
#include "TaskManager/base/latch.hpp"
#include "TaskManager/region/data_access.hpp"

#include <atomic>
#include <cstddef>
#include <memory>
#include <vector>

namespace ceria::detail {

struct Transfer;
using TransferPtr = std::shared_ptr<Transfer>;

/// The memory of one device. Where a pointer to one is null, it means the host's.
class MemorySpace {
 public:
  /// Starts copying a transfer's bytes home, and calls `Directory::finish` later. Called under the
  /// directory's lock. If it throws, nothing has started.
  virtual void download(const TransferPtr& transfer) = 0;

 protected:
  ~MemorySpace() = default;
};

/// Device memory that stands for a span of the host's. Replicas may overlap; the `Directory`
/// knows which bytes of each are valid.
struct Replica {
  Span span;
  MemorySpace* device = nullptr;
  bool foreign = false;    ///< the program's own memory, which is never evicted
  std::size_t unsent = 0;  ///< uploads that count as valid but are not enqueued; device thread only

  // Guarded by the directory's lock.
  std::size_t valid_bytes = 0;
  std::size_t downloads = 0;
  bool listed_stale = false;
};

/// A copy in flight that uses host memory: a download, or an upload straight from it.
struct Transfer {
  Span span;
  Storage* storage = nullptr;
  Replica* source = nullptr;       ///< null for an upload
  std::vector<TransferPtr> after;  ///< must be done before a download starts
  std::vector<Latch*> waiting;     ///< each is held; guarded by the directory's lock
  std::atomic<bool> done{false};
};

}  // namespace ceria::detail
