#pragma once

// The CPU implementations of the kernels in sort.cl.

#include "TaskManager/algorithms/digit_writer.hpp"
#include "TaskManager/algorithms/steps.hpp"
#include "TaskManager/algorithms/words.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <limits>
#include <span>
#include <type_traits>

namespace ceria::algorithms {

/// Keys of the type `Number`, which are seen only as their bits.
template <class Number>
class Radix {
 public:
  using Key = std::conditional_t<sizeof(Number) == 8, std::uint64_t, std::uint32_t>;
  static constexpr std::size_t digits = 256;
  static constexpr std::uint32_t digit_bits = 8;
  static constexpr Key infinity_bits = std::bit_cast<Key>(std::numeric_limits<Number>::infinity());

  static void count_digits(Block block, std::span<const Key> keys, std::span<std::uint32_t> table,
                           std::uint32_t /*size*/, std::uint32_t length, std::uint32_t shift) {
    const Groups tiles(block);
    for (std::size_t tile = tiles.begin; tile < tiles.end; ++tile) {
      // Several tallies, so that a run of one digit does not wait for each of its own stores.
      std::array<std::array<std::uint32_t, digits>, 4> tallies{};
      const std::size_t end = std::min((tile + 1) * length, keys.size());
      for (std::size_t at = tile * length; at < end; ++at) {
        ++tallies[at % 4][digit_of(keys[at], shift)];
      }
      for (std::size_t digit = 0; digit < digits; ++digit) {
        table[digit * (table.size() / digits) + tile] =
            tallies[0][digit] + tallies[1][digit] + tallies[2][digit] + tallies[3][digit];
      }
    }
  }

  static void move_keys(Block block, std::span<const Key> keys, std::span<Key> sorted_keys,
                        std::span<const std::uint32_t> table, std::uint32_t /*size*/,
                        std::uint32_t length, std::uint32_t shift) {
    move(Groups(block), keys, sorted_keys, table, length, shift);
  }

  static void move_pairs(Block block, std::span<const Key> keys, std::span<Key> sorted_keys,
                         std::span<const std::byte> values, std::span<std::byte> sorted_values,
                         std::span<const std::uint32_t> table, std::uint32_t size,
                         std::uint32_t length, std::uint32_t shift) {
    with_element_size(values.size() / size, [&](auto bytes) {
      move(Groups(block), keys, sorted_keys, table, length, shift,
           Values<decltype(bytes)>{values.data(), bytes, {sorted_values.data(), bytes}});
    });
  }

 private:
  template <class Bytes>
  struct Values {
    const std::byte* from;
    Bytes bytes;
    DigitWriter<digits, Bytes> writer;
  };

  /// A number that is ordered as the key is.
  static Key ordered(Key key) {
    constexpr Key sign = Key{1} << (8 * sizeof(Key) - 1);
    if constexpr (std::is_floating_point_v<Number>) {
      const Key magnitude = key & ~sign;
      // Without a branch, since signs are often random.
      const Key negative = Key{0} - key / sign;
      return magnitude > infinity_bits ? ~Key{0} : sign + ((magnitude ^ negative) - negative);
    } else {
      return std::is_signed_v<Number> ? key ^ sign : key;
    }
  }

  static std::size_t digit_of(Key key, std::uint32_t shift) {
    return (ordered(key) >> shift) % digits;
  }

  // A tile's keys of one digit follow those of the tile before, so one column serves them all.
  template <class... Bytes>
  static void move(Groups tiles, std::span<const Key> keys, std::span<Key> sorted_keys,
                   std::span<const std::uint32_t> table, std::size_t length, std::uint32_t shift,
                   Values<Bytes>&&... values) {
    if (tiles.begin == tiles.end) {
      return;
    }
    std::array<std::uint32_t, digits> places;
    for (std::size_t digit = 0; digit < digits; ++digit) {
      places[digit] = table[digit * (table.size() / digits) + tiles.begin];
    }
    DigitWriter<digits, std::integral_constant<std::size_t, sizeof(Key)>> writer(
        std::as_writable_bytes(sorted_keys).data(), {});
    std::array<std::uint32_t, digits> seen{};
    const auto flush = [&](std::size_t digit, std::size_t count) {
      writer.flush(digit, places[digit], count);
      (values.writer.flush(digit, places[digit], count), ...);
      places[digit] += count;
    };
    const std::size_t end = std::min(tiles.end * length, keys.size());
    for (std::size_t at = tiles.begin * length; at < end; ++at) {
      const Key key = keys[at];
      const std::size_t digit = digit_of(key, shift);
      const std::size_t waiting = seen[digit]++ % writer.batch;
      writer.put(digit, places[digit], waiting, &key);
      (values.writer.put(digit, places[digit], waiting, values.from + at * values.bytes), ...);
      if (waiting == writer.batch - 1) {
        flush(digit, writer.batch);
      }
    }
    for (std::size_t digit = 0; digit < digits; ++digit) {
      flush(digit, seen[digit] % writer.batch);
    }
  }
};

}  // namespace ceria::algorithms
