#pragma once

#include "examples/columns/number.hpp"

#include <ceria/ceria.hpp>

#include <cstdint>
#include <memory>
#include <span>
#include <variant>
#include <vector>

namespace columns {

/// A plain column.
using Values = std::variant<std::span<const std::int32_t>, std::span<const std::uint32_t>,
                            std::span<const std::int64_t>, std::span<const std::uint64_t>>;

/// The most rows that a column may have.
inline constexpr std::size_t most_rows = 0xffff'ff00;

/// Approximations are padded, and tables are cut, at multiples of this many rows.
inline constexpr std::size_t row_block = 128;

/// A column of integers in three parts:
///
///     value = base + (code << residual_bits) + residual
///
/// The codes are the approximation, which devices scan. The residuals never leave the host.
/// A column does not change; copies of it are cheap and share its memory.
class Column {
 public:
  /// Decomposes `values`, which are not needed afterwards, into codes of 1 to 32 `bits`.
  Column(ceria::TaskManager& manager, const Values& values, unsigned bits);

  [[nodiscard]] std::size_t size() const { return parts_->size; }
  [[nodiscard]] unsigned bits() const { return parts_->bits; }
  [[nodiscard]] unsigned residual_bits() const { return parts_->residual_bits; }

  /// The least value, which is the base, and the greatest.
  [[nodiscard]] Bounds extent() const { return parts_->extent; }

  /// The greatest offset. A row's offset is its value less the base.
  [[nodiscard]] std::uint64_t spread() const { return extent().most - extent().least; }

  /// The codes, packed high bit first. They straddle words.
  [[nodiscard]] ceria::Buffer<const std::uint32_t> approximation() const { return parts_->codes; }

  /// The residuals, packed low bit first, with a spare word at the end.
  [[nodiscard]] ceria::Buffer<const std::uint64_t> residuals() const { return parts_->residuals; }

  friend bool operator==(const Column&, const Column&) = default;

 private:
  struct Parts {
    std::size_t size = 0;
    unsigned bits = 0;
    unsigned residual_bits = 0;
    Bounds extent;
    ceria::Buffer<std::uint32_t> codes;
    ceria::Buffer<std::uint64_t> residuals;
  };
  std::shared_ptr<Parts> parts_;
};

/// One code of an approximation.
inline std::uint32_t code_at(std::span<const std::uint32_t> words, unsigned bits, std::size_t row) {
  const std::size_t first = row * bits;
  const std::uint64_t pair =
      std::uint64_t{words[first / 32]} << 32U | words[(first + bits - 1) / 32];
  return (pair << (first % 32)) >> (64 - bits);
}

/// What queries do with a column, which decides how much its bits are worth on a device.
enum class Role {
  key,     ///< a foreign key: it gets all of its bits
  filter,  ///< selected or grouped by: each bit halves the false candidates
  value,   ///< aggregated or projected: it gets what is left
};

struct Plain {
  Values values;
  Role role = Role::filter;
};

/// Widths whose approximations together take at most `bytes`. Throws if there are none.
std::vector<unsigned> choose_widths(ceria::TaskManager& manager, const std::vector<Plain>& plain,
                                    std::size_t bytes);

}  // namespace columns
