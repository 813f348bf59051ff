#pragma once

#include "TaskManager/data/span.hpp"

#include <atomic>
#include <cstddef>
#include <memory>
#include <vector>

namespace ceria::detail {

class Accelerator;
struct Node;

/// Device memory that stands for a span of the host's. Replicas may overlap; the `Directory`
/// knows which bytes of each are valid.
struct Replica {
  Span span;
  Accelerator* device = nullptr;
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
  Replica* source = nullptr;                     ///< null for an upload
  std::vector<std::shared_ptr<Transfer>> after;  ///< must be done before a download starts
  std::vector<Node*> waiting;                    ///< guarded by the directory's lock
  std::atomic<bool> done{false};
};
using TransferPtr = std::shared_ptr<Transfer>;

}  // namespace ceria::detail
