#pragma once

#include "TaskManager/facts/band.hpp"
#include "TaskManager/facts/reach.hpp"

namespace ceria::detail {

/// Adds the bands of an access, of which `known` assumes the guard and nothing else.
void add_bands(Inquiry& inquiry, const Knowledge& known, std::uint32_t access, const Reach& reach,
               std::vector<Band>& bands);

}  // namespace ceria::detail
