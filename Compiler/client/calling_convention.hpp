#pragma once

#include "TaskManager/facts/fault.hpp"

#include <array>
#include <cstddef>
#include <cstdint>

/// How compiled kernels are called. A change here needs a new `format_version`.
///
/// On both targets a kernel's arguments are a list of pointers, one to each parameter's value:
///
///   | Parameter         | The value                                                        |
///   | global, constant  | the address of element 0                                         |
///   | local             | a `std::uint32_t`: its offset in the launch's local memory       |
///   | a late value      | its address, in PTX for a `LateForm`                             |
///   | any other         | its bytes, as the kernel's language lays them out                |
///
/// The caller lays out the `local` arguments, each at a multiple of `local_alignment`.
namespace ceria::compiler {

using detail::Fault;

/// Suits every type: the widest is `double16`.
inline constexpr std::size_t local_alignment = 128;
/// The most work-items in one native work-group.
inline constexpr std::uint64_t max_group_items = 1U << 20;

/// The whole range of a launch, whichever part of it is run. Unused dimensions have a size of 1.
/// The group size must divide the size if the kernel `sees_groups`. Otherwise any will do, and
/// work-items past the end are not run.
struct Grid {
  using Extent = std::array<std::uint64_t, 3>;

  Extent size{1, 1, 1};
  Extent offset{0, 0, 0};
  Extent group_size{1, 1, 1};
  Extent group_count{1, 1, 1};  ///< `size` over `group_size`, rounded up
  std::uint64_t dimensions = 1;
  /// Some of `Facts::summed`. Each element of those parameters is the words of an exact sum,
  /// which native calls that run at the same time must not share.
  std::uint64_t exact_sums = 0;

  Grid() = default;
  Grid(unsigned used, Extent items, Extent group, Extent first = {})
      : size(items), offset(first), group_size(group), dimensions(used) {
    for (std::size_t d = 0; d < size.size(); ++d) {
      group_count[d] = size[d] / group[d] + (size[d] % group[d] != 0 ? 1 : 0);
    }
  }

  [[nodiscard]] std::uint64_t groups() const {
    return group_count[0] * group_count[1] * group_count[2];
  }
  [[nodiscard]] std::uint64_t group_items() const {
    return group_size[0] * group_size[1] * group_size[2];
  }
};

/// Runs the work-groups from `first` up to `end`, counted with dimension 0 fastest, on this thread.
/// `group_memory` has the kernel's `group_bytes` and then the launch's local memory; `item_memory`
/// has its `item_bytes` for each work-item of one group. Each starts at a page, and keeps
/// nothing between calls.
///
/// Checked code takes two more `std::uint64_t` values for each of `Facts::arrays`: how many of its
/// bytes may be read, and written. A last one is the address of 32 bits that start as 0, and that
/// all calls of the launch share. The result is the greatest encoded `Fault`, or 0. A call may end
/// early once any has had one.
using NativeEntry = std::uint64_t(const Grid* grid, const void* const* arguments,
                                  std::uint64_t first, std::uint64_t end, std::byte* group_memory,
                                  std::byte* item_memory);

/// A PTX kernel takes the words of this that it uses, after all other arguments. The CUDA block is
/// the work-group, and the launch's local memory is CUDA's dynamic shared memory. Checked code has
/// the values that a `NativeEntry` has, of which the last is the address of `flags`.
struct PtxLaunch {
  /// Of one launch in each dimension, so that a thread finds its place with 32 bits.
  static constexpr std::uint64_t most_items = std::uint64_t{1} << 31U;
  // The bits of `gate`. Without the first it is read while the launch before may still run.
  static constexpr std::uint64_t reads_late = 1;
  static constexpr std::uint64_t begins_round = 2;
  static constexpr std::uint64_t calls_next = 4;  ///< the launch after it may start at once
  static_assert(offsetof(detail::FaultFlags, over) % 8 == 0);

  Grid grid;
  // Worked out here, so that no thread has to.
  Grid::Extent first_group{};  ///< the work-group that CUDA's block 0 stands for
  Grid::Extent first_id{};     ///< the global id of its first work-item
  Grid::Extent items{};        ///< how many are to run from there
  /// A kernel that reads this runs so many groups of dimension 0, even with fewer blocks.
  std::uint64_t groups = 0;
  std::uint64_t gate = 0;    ///< for a gated form: bits, and any address of `FaultFlags::over`
  std::uint64_t flags = 0;   ///< the address of `FaultFlags`
  std::uint64_t report = 0;  ///< and of their copy in the host's memory
  std::uint64_t number = 0;  ///< among the launches that share those; 0 if there are none
  // For a `LateForm`.
  std::uint64_t count = 0;      ///< the address of the range's size
  std::uint64_t loop_word = 0;  ///< the address of 64 bits
  std::uint64_t loop_mask = 0;  ///< those of them that are a loop's flag

  /// For the work-items from `first` up to `end`, or as many as may be. If the kernel
  /// `sees_groups`, those are whole groups.
  PtxLaunch(const Grid& whole, Grid::Extent first, Grid::Extent end) : grid(whole) {
    for (std::size_t d = 0; d < first.size(); ++d) {
      first_group[d] = first[d] / grid.group_size[d];
      first_id[d] = grid.offset[d] + first[d];
      items[d] = end[d] - first[d] > most_items
                     ? most_items / grid.group_size[d] * grid.group_size[d]
                     : end[d] - first[d];
    }
  }
};

/// The one import of native code that the loader supplies itself: C's `printf` in the "C" locale.
inline constexpr const char* print_symbol = "ceria_print";

}  // namespace ceria::compiler
