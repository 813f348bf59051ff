#include "examples/columns/column.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <mutex>
#include <stdexcept>
#include <string>

namespace columns {
namespace {

std::size_t size_of(const Values& values) {
  return std::visit([](auto span) { return span.size(); }, values);
}

template <class T>
Bounds find_extent(ceria::TaskManager& manager, std::span<const T> values) {
  if (values.empty()) {
    return {};
  }
  std::mutex mutex;
  Bounds extent{values[0], values[0]};
  const auto look = [&](ceria::Block block) {
    T least = values[0];
    T most = values[0];
    for (const T value : values.subspan(block.begin[0], block.end[0] - block.begin[0])) {
      least = std::min(least, value);
      most = std::max(most, value);
    }
    const std::lock_guard lock(mutex);
    extent = {std::min<Int>(extent.least, least), std::max<Int>(extent.most, most)};
  };
  manager.create_task(look).name("find extent").iterate(values.size()).wait();
  return extent;
}

Bounds extent_of(ceria::TaskManager& manager, const Values& values) {
  return std::visit([&](auto span) { return find_extent(manager, span); }, values);
}

/// The bits that tell all values of this extent apart.
unsigned full_width(Bounds extent) {
  return std::bit_width(static_cast<std::uint64_t>(extent.most - extent.least));
}

using Offsets = std::array<std::uint64_t, row_block>;

void pack_codes(const Offsets& offsets, unsigned shift, unsigned bits, std::uint32_t* words) {
  std::uint64_t held = 0;
  unsigned held_bits = 0;
  for (const std::uint64_t offset : offsets) {
    held = held << bits | offset >> shift;
    held_bits += bits;
    if (held_bits >= 32) {
      held_bits -= 32;
      *words++ = static_cast<std::uint32_t>(held >> held_bits);
    }
  }
}

void pack_residuals(const Offsets& offsets, unsigned bits, std::uint64_t* words) {
  std::uint64_t held = 0;
  unsigned held_bits = 0;
  for (const std::uint64_t offset : offsets) {
    const std::uint64_t residual = offset & low_mask(bits);
    held |= residual << held_bits;
    held_bits += bits;
    if (held_bits >= 64) {
      held_bits -= 64;
      *words++ = held;
      held = residual >> (bits - held_bits);
    }
  }
}

}  // namespace

Column::Column(ceria::TaskManager& manager, const Values& values, unsigned bits)
    : parts_(std::make_shared<Parts>()) {
  const std::size_t size = size_of(values);
  if (bits < 1 || bits > 32) {
    throw std::invalid_argument("an approximation has 1 to 32 bits, not " + std::to_string(bits));
  }
  if (size > most_rows) {
    throw std::invalid_argument("a column has at most " + std::to_string(most_rows) +
                                " rows, not " + std::to_string(size));
  }
  const Bounds extent = extent_of(manager, values);
  const unsigned shift = std::max(full_width(extent), bits) - bits;
  const std::size_t blocks = divide_up(size, row_block);
  const std::size_t block_codes = row_block * bits / 32;
  const std::size_t block_residuals = row_block * shift / 64;
  // The codes cross to a device once, too seldom to repay pinning them, and the residuals never.
  *parts_ = {size,
             bits,
             shift,
             extent,
             manager.allocate<std::uint32_t>(blocks * block_codes, ceria::Usage::scratch),
             manager.allocate<std::uint64_t>(blocks * block_residuals + 1, ceria::Usage::scratch)};

  const auto pack = [&](ceria::Block range, std::span<std::uint32_t> codes,
                        std::span<std::uint64_t> residuals) {
    const auto base = static_cast<std::uint64_t>(extent.least);
    for (std::size_t block = range.begin[0]; block < range.end[0]; ++block) {
      Offsets offsets{};
      const auto load = [&](auto span) {
        span = span.subspan(block * row_block, std::min(row_block, size - block * row_block));
        for (std::size_t i = 0; i < span.size(); ++i) {
          offsets[i] = static_cast<std::uint64_t>(span[i]) - base;
        }
      };
      std::visit(load, values);
      pack_codes(offsets, shift, bits, &codes[block * block_codes]);
      if (shift > 0) {
        pack_residuals(offsets, shift, &residuals[block * block_residuals]);
      }
    }
  };
  manager.create_task(pack)
      .name("decompose")
      .iterate(blocks, discard(parts_->codes), inout(parts_->residuals))
      .wait();
}

std::vector<unsigned> choose_widths(ceria::TaskManager& manager, const std::vector<Plain>& plain,
                                    std::size_t bytes) {
  const auto bit_cost = [&](std::size_t i) {
    return round_up(size_of(plain[i].values), row_block) / 8;
  };
  std::vector<unsigned> wanted;
  std::vector<unsigned> widths;
  std::size_t taken = 0;
  for (std::size_t i = 0; i < plain.size(); ++i) {
    wanted.push_back(std::clamp(full_width(extent_of(manager, plain[i].values)), 1U, 32U));
    widths.push_back(plain[i].role == Role::key ? wanted[i] : 1);
    taken += widths[i] * bit_cost(i);
  }
  if (taken > bytes) {
    throw std::invalid_argument("the narrowest approximations take " + std::to_string(taken) +
                                " bytes, but the budget is " + std::to_string(bytes));
  }
  for (const Role role : {Role::filter, Role::value}) {
    for (unsigned width = 2; width <= 32; ++width) {
      for (std::size_t i = 0; i < plain.size(); ++i) {
        if (plain[i].role == role && width <= wanted[i] && bit_cost(i) <= bytes - taken) {
          widths[i] = width;
          taken += bit_cost(i);
        }
      }
    }
  }
  return widths;
}

}  // namespace columns
