#pragma once

#include <ceria/detail/argument.hpp>

#include <cstddef>

/// The arithmetic of a `reduce` argument.
namespace ceria::detail {

/// Writes `count` elements that the argument's operation leaves unchanged.
void fill_identity(const Argument& argument, std::byte* elements, std::size_t count);

/// Combines one copy of the argument into `totals`.
void combine(const Argument& argument, std::byte* totals, const std::byte* parts);

/// Whether it is a sum of a few floats. Its copies are added exactly, so in any order.
bool is_exact(const Argument& argument);
/// For such a one: the size of the words of `exact_sum.h` for all elements. They start as 0.
std::size_t exact_bytes(const Argument& argument);

/// These add to the words: a copy of the argument, or other words.
void add_exactly(const Argument& argument, std::byte* words, const std::byte* parts);
void add_words(const Argument& argument, std::byte* words, const std::byte* other);
/// Adds the words to `totals`, with one rounding. It changes them.
void round_into(const Argument& argument, std::byte* totals, std::byte* words);

}  // namespace ceria::detail
