#include "examples/word_count/summary.hpp"

#include <bit>

// Highway compiles this file once for each instruction set, and picks one at run time.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "examples/word_count/summary.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace word_count::HWY_NAMESPACE {  // NOLINT(readability-identifier-naming)

namespace hn = hwy::HWY_NAMESPACE;

/// One bit for each of 64 bytes.
struct Masks {
  std::uint64_t newlines = 0;
  std::uint64_t blanks = 0;
  std::uint64_t printable = 0;
};

template <class Tag>
HWY_INLINE std::uint64_t bits_of(Tag tag, hn::Mask<Tag> mask) {
  static_assert(std::endian::native == std::endian::little);
  std::uint64_t bits = 0;
  hn::StoreMaskBits(tag, mask, reinterpret_cast<std::uint8_t*>(&bits));
  return bits;
}

HWY_INLINE Masks classify(const std::uint8_t* bytes) {
  // Signed lanes compare fastest, and put every byte past ASCII below the ranges of interest.
  const hn::CappedTag<std::int8_t, 64> tag;
  Masks masks;
  for (std::size_t i = 0; i < 64; i += hn::Lanes(tag)) {
    const auto c = hn::LoadU(tag, reinterpret_cast<const std::int8_t*>(bytes + i));
    const auto tab_to_return =
        hn::And(hn::Gt(c, hn::Set(tag, '\t' - 1)), hn::Lt(c, hn::Set(tag, '\r' + 1)));
    const auto printable = hn::And(hn::Gt(c, hn::Set(tag, ' ')), hn::Lt(c, hn::Set(tag, '~' + 1)));
    masks.newlines |= bits_of(tag, hn::Eq(c, hn::Set(tag, '\n'))) << i;
    masks.blanks |= bits_of(tag, hn::Or(hn::Eq(c, hn::Set(tag, ' ')), tab_to_return)) << i;
    masks.printable |= bits_of(tag, printable) << i;
  }
  return masks;
}

Summary summarise_chunk(const std::uint8_t* chunk, bool posix) {
  Summary summary{};
  auto& [lines, words, first, last] = summary;
  for (std::size_t i = 0; i < chunk_bytes; i += 64) {
    const Masks masks = classify(chunk + i);
    const std::uint64_t letters = posix ? ~masks.blanks : masks.printable;
    const std::uint64_t decisive = letters | masks.blanks;
    // Mark the byte after each blank. The sum's carry moves a mark past a run of neutral bytes.
    const std::uint64_t marks = (masks.blanks << 1U) | (last == letter ? 0U : 1U);
    words += hwy::PopCount((marks + ~decisive) & letters);
    lines += hwy::PopCount(masks.newlines);
    if (decisive != 0) {
      if (first == neutral) {
        first = std::countr_zero(letters) < std::countr_zero(masks.blanks) ? letter : blank;
      }
      last = letters > masks.blanks ? letter : blank;
    }
  }
  return summary;
}

}  // namespace word_count::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace word_count {

HWY_EXPORT(summarise_chunk);

void summarise_on_cpu(ceria::Block block, std::span<const std::uint8_t> text,
                      std::span<Summary> summaries, int posix) {
  for (std::size_t i = block.begin[0]; i < block.end[0]; ++i) {
    summaries[i] = HWY_DYNAMIC_DISPATCH(summarise_chunk)(&text[i * chunk_bytes], posix != 0);
  }
}

Summary summarise_plainly(std::span<const std::uint8_t> chunk, bool posix) {
  Summary summary{};
  auto& [lines, words, first, last] = summary;
  for (const std::uint8_t c : chunk) {
    lines += c == '\n' ? 1 : 0;
    if (c == ' ' || (c >= '\t' && c <= '\r')) {
      last = blank;
    } else if (last != letter && (posix || (c > ' ' && c <= '~'))) {
      last = letter;
      ++words;
    }
    first = first == neutral ? last : first;
  }
  return summary;
}

}  // namespace word_count
#endif
