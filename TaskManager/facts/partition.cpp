#include "TaskManager/facts/partition.hpp"

#include "TaskManager/facts/linear.hpp"

namespace ceria::detail {
namespace {

/// The bytes of a band for some indices, before they are cut to its `low` and `high`.
Bounds sweep(const Band& band, Bounds indices) {
  return indices * band.stride + Bounds{band.first, band.end};
}

Bounds indices_of(const Band& band) { return {band.first_index, Wide{band.end_index} - 1}; }

/// From `first` to `end`, if the band is described by another stride.
Bounds with_stride(const Band& band, std::int64_t stride) {
  return Drift{band.stride, {band.first, band.end}}.with_slope(stride, indices_of(band)).rest;
}

/// That of the band which the most indices have; 0 if none moves.
std::int64_t usual_stride(const std::vector<Band>& bands) {
  return std::ranges::max(bands, {},
                          [](const Band& band) {
                            return band.stride != 0 ? band.end_index - band.first_index : 0;
                          })
      .stride;
}

/// Joins the bands whose bytes mingle into lanes, each with `stride` bytes for an index, that
/// together cover the array. Nothing if an index needs more than that.
std::optional<std::vector<Band>> lanes_of(std::vector<Band> bands, std::int64_t stride,
                                          std::int64_t size, std::uint64_t extent) {
  std::ranges::sort(bands, {}, &Band::low);
  std::vector<Band> lanes;
  Bounds needed;
  for (const Band& band : bands) {
    if (lanes.empty() || band.low >= lanes.back().high) {
      lanes.push_back({.stride = stride, .low = band.low, .end_index = extent});
      needed = with_stride(band, stride);
    }
    needed = needed.hull(with_stride(band, stride));
    if (needed.width() > std::abs(stride) || needed.largest() > power_of_two(61)) {
      return std::nullopt;
    }
    Band& lane = lanes.back();
    lane.high = std::max(lane.high, band.high);
    lane.first = static_cast<std::int64_t>(needed.low);
    lane.end = lane.first + std::abs(stride);
  }
  lanes.front().low = 0;
  for (auto lane = lanes.begin(); lane != lanes.end(); ++lane) {
    lane->high = lane + 1 != lanes.end() ? lane[1].low : size;
  }
  return lanes;
}

}  // namespace

Partition Partition::declared(std::int64_t stride, std::int64_t halo, std::int64_t size,
                              std::uint64_t extent) {
  return {{{stride, -halo, stride + halo, 0, size, 0, extent}}, size};
}

std::optional<Partition> Partition::of_use(const Verdict& verdict, const Setting& setting,
                                           std::size_t array, bool written) {
  const Verdict::Use& use = verdict.uses[array];
  const auto size = static_cast<std::int64_t>(setting.sizes[array].readable);
  const std::uint64_t extent = setting.indices();
  Partition partition{use.bands, size, setting.step, written};
  if (use.bands.empty()) {
    // No piece needs any of it. If it counts as written, they must still share it out.
    const std::int64_t share = written ? size / static_cast<std::int64_t>(extent) + 1 : 0;
    partition.bands = declared(share, 0, size, extent).bands;
    return partition;
  }
  const std::int64_t stride = usual_stride(use.bands);
  const auto is_of_one_index = [&](const Band& band) {
    return band.first_index == use.bands[0].first_index && band.end_index == band.first_index + 1;
  };
  if (written && std::ranges::all_of(use.bands, is_of_one_index)) {
    return Partition{{{0, 0, size, 0, size, use.bands[0].first_index, use.bands[0].end_index}},
                     size,
                     setting.step};
  }
  if (partition.tiles) {
    std::optional<std::vector<Band>> lanes;
    if (stride == 0 || !(lanes = lanes_of(use.bands, stride, size, extent))) {
      return std::nullopt;
    }
    partition.bands = std::move(*lanes);
  } else if (stride == 0) {
    return Partition{{}, size};
  }
  partition.scattered =
      partition.bands.size() > 1 && partition.width(1) > static_cast<std::uint64_t>(size) / 2;
  return partition;
}

std::vector<Span> Partition::stretches(std::uint64_t begin, std::uint64_t end) const {
  if (bands.empty()) {
    return {{0, static_cast<std::size_t>(size)}};
  }
  begin /= step;
  end = static_cast<std::uint64_t>(ceil_divide(end, step));
  std::vector<Span> all;
  for (const Band& band : bands) {
    const Bounds indices = indices_of(band).common({begin, Wide{end} - 1});
    Bounds bytes = sweep(band, indices);
    const bool rises = band.stride > 0;
    bytes.low = tiles && (rises ? begin == 0 : end == band.end_index) ? band.low : bytes.low;
    bytes.high = tiles && (rises ? end == band.end_index : begin == 0) ? band.high : bytes.high;
    bytes = bytes.common({band.low, band.high});
    if (!indices.empty() && bytes.width() > 0) {
      all.push_back({static_cast<std::size_t>(bytes.low), static_cast<std::size_t>(bytes.high)});
    }
  }
  merge_spans(all);
  return all;
}

std::vector<Span> Partition::own_stretches(std::uint64_t begin, std::uint64_t end) const {
  Partition own = *this;
  for (Band& band : own.bands) {
    const std::int64_t halo =
        std::max<std::int64_t>(band.end - band.first - std::abs(band.stride), 0);
    band.first += halo / 2;
    band.end -= halo - halo / 2;
  }
  return own.stretches(begin, end);
}

std::uint64_t Partition::width(std::uint64_t indices) const {
  if (bands.empty() || scattered) {
    return size;
  }
  const std::int64_t stride = usual_stride(bands);
  Bounds first = with_stride(bands[0], stride);
  for (const Band& band : bands) {
    first = first.hull(with_stride(band, stride));
    if (tiles) {
      const Bounds moves = indices_of(band) * stride;
      first = first.hull({band.low - moves.low, band.high - moves.high});
    }
  }
  const Wide bytes = first.width() + magnitude(stride) * (ceil_divide(indices, step) - 1);
  return static_cast<std::uint64_t>(std::clamp<Wide>(bytes, 0, size));
}

std::uint64_t Partition::growth() const {
  return bands.empty() || scattered
             ? 0
             : static_cast<std::uint64_t>(ceil_divide(magnitude(usual_stride(bands)), step));
}

bool Partition::holds(const Verdict::Use& use) const {
  return std::ranges::all_of(use.bands, [&](const Band& band) {
    return bands.empty() ||
           (Bounds{bands[0].first, bands[0].end}.contains(with_stride(band, bands[0].stride)) &&
            band.high <= bands[0].high);
  });
}

}  // namespace ceria::detail
