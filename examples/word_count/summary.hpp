#pragma once

#include <ceria/range.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace word_count {

/// Text is counted in chunks of this size, each without knowing its neighbours.
inline constexpr std::size_t chunk_bytes = 1024;

/// A blank ends a word and a letter starts one. Bytes that are neither white space nor printable
/// ASCII are neutral and do neither, except under `posix`, where they are letters.
enum Kind : std::uint16_t { neutral, blank, letter };

/// A chunk's lines, its words, and the kinds of its first and last bytes that are not neutral.
/// Those two tell whether a word straddles chunks, and so is counted in both.
using Summary = std::array<std::uint16_t, 4>;

/// The CPU implementation of the kernel in word_count.cl, with the widest SIMD that there is.
void summarise_on_cpu(ceria::Block block, std::span<const std::uint8_t> text,
                      std::span<Summary> summaries, int posix);

/// One chunk's summary, a byte at a time, to check the fast implementations by.
Summary summarise_plainly(std::span<const std::uint8_t> chunk, bool posix);

}  // namespace word_count
