#pragma once

#include "examples/many_task/key_order.hpp"
#include "examples/many_task/tuning.hpp"

#include <ceria/ceria.hpp>

#include <array>
#include <cstddef>
#include <vector>

namespace many_task {

/// Submits merge sorts to devices. Nothing here waits: no task depends on a value that the
/// host would have to read first.
template <class Word>
class DeviceSort {
 public:
  using Words = ceria::Buffer<Word>;

  /// A device, and the two buffers that a chain of merges alternates between.
  struct Lane {
    const ceria::DeviceInfo* device;
    std::array<Words, 2> spare;
  };

  /// Compiles the kernels, with a group size that all of `devices` allow.
  DeviceSort(ceria::TaskManager& manager, const std::vector<ceria::DeviceInfo>& devices,
             const Tuning& tuning);

  /// Whether `device` has room for `sort` of this many keys.
  [[nodiscard]] bool fits(const ceria::DeviceInfo& device, std::size_t count) const;

  /// Sorts each chunk into runs as it arrives. Then merges the runs part by part, and sends each
  /// part home while the next is merged.
  void sort(const ceria::DeviceInfo& device, const Words& keys, Kind kind) const;

  /// The most keys in a batch, such that `device` has room for several.
  [[nodiscard]] std::size_t batch_limit(const ceria::DeviceInfo& device) const;

  /// A lane for up to `count` keys at a time.
  [[nodiscard]] Lane make_lane(const ceria::DeviceInfo& device, std::size_t count) const;

  /// Sorts keys of kind `from` in one piece, and sends them home as keys of kind `to`.
  void sort_batch(const Lane& lane, const Words& keys, Kind from, Kind to) const;

 private:
  struct Layout {
    std::size_t run_length;
    std::size_t runs;
    std::size_t chunk_length;  // a multiple of run_length; a part of the result is as long
    std::size_t chunks;
  };

  [[nodiscard]] std::size_t tile() const { return group_ * grain_; }
  [[nodiscard]] Layout layout_of(std::size_t count) const;

  void make_runs(const Lane& lane, int priority, const Words& from, Kind from_kind, const Words& to,
                 Kind to_kind, std::size_t run_length) const;

  template <class... Arguments>
  void launch(const ceria::Kernel& kernel, const Lane& lane, int priority, std::size_t groups,
              const Arguments&... arguments) const {
    manager_.create_task(kernel)
        .on(*lane.device)
        .priority(priority)
        .iterate(groups * group_, arguments...);
  }

  ceria::TaskManager& manager_;
  Tuning tuning_;
  std::size_t group_;
  std::size_t grain_;
  ceria::Kernel sort_tiles_;
  ceria::Kernel merge_runs_;
  ceria::Kernel cut_runs_;
  ceria::Kernel merge_pieces_;
};

}  // namespace many_task
