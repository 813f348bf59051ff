#pragma once

#include <ceria/detail/argument.hpp>

#include <cstddef>

/// The arithmetic of a `reduce` argument.
namespace ceria::detail {

/// Writes `count` elements that the argument's operation leaves unchanged.
void fill_identity(const Argument& argument, std::byte* elements, std::size_t count);

/// Combines one copy of the argument into `totals`.
void combine(const Argument& argument, std::byte* totals, const std::byte* parts);

}  // namespace ceria::detail
