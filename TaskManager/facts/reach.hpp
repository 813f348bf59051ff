#pragma once

#include "TaskManager/facts/knowledge.hpp"

namespace ceria::detail {

/// Where one access goes, as far as that is known.
struct Reach {
  Reach(Knowledge& known, const Facts::Access& access) : offset(known.number(access.offset, true)) {
    if (const std::optional<Form> length = known.number(access.bytes, false)) {
      bytes = known.bounds(*length);
    }
    if (offset) {
      offsets = known.bounds(*offset);
    }
  }

  [[nodiscard]] bool is_within(Wide size) const {
    return bytes.high == 0 || (offsets.low >= 0 && offsets.high + bytes.high <= size);
  }
  [[nodiscard]] bool is_outside(Wide size) const {
    return bytes.low != 0 &&
           (offsets.high < 0 || std::max<Wide>(offsets.low, 0) + bytes.low > size);
  }

  std::optional<Form> offset;
  Bounds offsets = Bounds::of_type(64, true);
  Bounds bytes = Bounds::of_type(64, false);
};

}  // namespace ceria::detail
