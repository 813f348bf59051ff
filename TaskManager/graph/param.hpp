#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <vector>

namespace ceria::detail {

/// The value that copies of a `Param` share.
class ParamCell : public std::enable_shared_from_this<ParamCell> {
 public:
  mutable std::mutex mutex;  ///< guards the contents of `value`
  std::vector<std::byte> value;
};

}  // namespace ceria::detail
