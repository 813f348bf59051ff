#pragma once

#include "TaskManager/facts/verdict.hpp"
#include "TaskManager/region/span.hpp"

#include <optional>
#include <vector>

namespace ceria::detail {

/// The bytes of one buffer that go with each piece of a range.
struct Partition {
  /// `stride` bytes for each index of `extent`, and `halo` more on both sides, within `size`.
  static Partition declared(std::int64_t stride, std::int64_t halo, std::int64_t size,
                            std::uint64_t extent);
  /// What a kernel does to one of its arrays. If that counts as `written`, each byte goes
  /// with one index, and no other touches it; nothing if that cannot be shown.
  static std::optional<Partition> of_use(const Verdict& verdict, const Setting& setting,
                                         std::size_t array, bool written);

  /// For the indices from `begin` up to `end`, as offsets into the buffer: in order, and apart.
  [[nodiscard]] std::vector<Span> stretches(std::uint64_t begin, std::uint64_t end) const;
  /// The same without halos, roughly: the bytes that stay with those indices from step to step.
  [[nodiscard]] std::vector<Span> own_stretches(std::uint64_t begin, std::uint64_t end) const;
  /// The most bytes from the first to the last that a piece of so many indices has.
  [[nodiscard]] std::uint64_t width(std::uint64_t indices) const;
  /// By how much that grows with each index.
  [[nodiscard]] std::uint64_t growth() const;
  /// Whether every index of `use` stays within the bytes that it has here.
  [[nodiscard]] bool holds(const Verdict::Use& use) const;

  std::vector<Band> bands;  ///< none for a buffer that every piece gets whole
  std::int64_t size = 0;
  std::uint64_t step =
      1;  ///< of the range, for each index of a band; pieces start at its multiples
  /// The first and the last index also have all of a band's bytes that lie beyond their own.
  bool tiles = false;
  /// A piece has bytes all over the buffer, as in each of several planes. On a device the pieces
  /// then share one block of the buffer's size.
  bool scattered = false;
};

}  // namespace ceria::detail
