#pragma once

#include "TaskManager/device/accelerator.hpp"
#include "TaskManager/graph/sequence.hpp"

#include <memory>

namespace ceria::detail {

/// Whether a recorded task may be part of a batch on `device`. A tail may if its task may.
bool can_batch(const Work& work, const Accelerator& device);

/// Where a batch of the first of some items must end. A launch after a fault gets spoiled data, so
/// a kernel that may report one shares no batch with a kernel that nothing keeps inside its
/// buffers.
std::size_t end_of_batch(const Accelerator& device, const Sequence& sequence, Window items);

/// Null if the items' buffers do not fit the device together, or would lie unaligned. With a `flag`
/// it is a loop, and also null if the device could not end that by itself.
std::shared_ptr<Batch> make_batch(const Accelerator& device, const Sequence& sequence, Window part,
                                  const DataAccess* flag = nullptr);

}  // namespace ceria::detail
