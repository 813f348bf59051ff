#pragma once

#include "TaskManager/facts/knowledge.hpp"

namespace ceria::detail {

/// Whether the launch surely writes every byte of an array.
bool is_covered(Inquiry& inquiry, std::uint32_t array);

}  // namespace ceria::detail
