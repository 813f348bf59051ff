#include "examples/many_task/device_sort.hpp"

#include "examples/common/groups.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>

namespace many_task {
namespace {

/// The kernels index with 32 bits, and add two indices.
constexpr std::size_t most_resident_keys = std::size_t{1} << 31U;

std::uint32_t code_of(Kind kind) { return static_cast<std::uint32_t>(kind); }

/// Only the last kernel of a chain turns ranks into keys.
std::uint32_t code_if(bool last, Kind kind) {
  return code_of(last ? kind : Kind::unsigned_integer);
}

}  // namespace

template <class Word>
DeviceSort<Word>::DeviceSort(ceria::TaskManager& manager,
                             const std::vector<ceria::DeviceInfo>& devices, const Tuning& tuning)
    : manager_(manager),
      tuning_(tuning),
      group_(tuning.group),
      grain_((tuning.grain_bytes / sizeof(Word)) | 1U) {
  for (const ceria::DeviceInfo& device : devices) {
    const std::size_t item_bytes = (grain_ + 1) * sizeof(Word);
    group_ = std::bit_floor(std::min({group_, device.max_group_size, device.max_group_extent[0],
                                      device.local_memory / item_bytes}));
  }
  // Intel's compiler for CPUs crashes on the unrolled sorting network of 17 words.
  const bool unrolled = std::ranges::none_of(devices, [](const ceria::DeviceInfo& device) {
    return device.type == ceria::DeviceType::cpu && device.platform.starts_with("Intel");
  });
  // A kernel's own limit is known only once it is compiled.
  for (std::size_t tried = 0; tried != group_;) {
    tried = group_;
    // Their indices come from the keys and cannot be proved, so the tests run them under Oclgrind.
    const ceria::KernelOptions options{.defines = {{"WORD", sizeof(Word) == 4 ? "uint" : "ulong"},
                                                   {"GROUP", static_cast<int>(group_)},
                                                   {"GRAIN", static_cast<int>(grain_)},
                                                   {"UNROLLED_ROUNDS", unrolled ? 1 : 0}},
                                       .unchecked = true};
    const auto compile = [&](const char* name) {
      ceria::Kernel kernel = manager.register_task("merge_sort.cl", name, options);
      group_ = examples::group_for(kernel, ceria::Target::device, group_);
      return kernel;
    };
    sort_tiles_ = compile("sort_tiles");
    merge_runs_ = compile("merge_runs");
    cut_runs_ = compile("cut_runs");
    merge_pieces_ = compile("merge_pieces");
  }
}

template <class Word>
auto DeviceSort<Word>::layout_of(std::size_t count) const -> Layout {
  const std::size_t chunk_keys = tuning_.chunk_bytes / sizeof(Word);
  std::size_t run_length = tile();
  while (run_length * tuning_.runs_per_chunk < chunk_keys || run_length * group_ < count) {
    run_length *= 2;
  }
  const std::size_t chunk_length = divide_up(chunk_keys, run_length) * run_length;
  return {run_length, divide_up(count, run_length), chunk_length, divide_up(count, chunk_length)};
}

template <class Word>
bool DeviceSort<Word>::fits(const ceria::DeviceInfo& device, std::size_t count) const {
  const Layout layout = layout_of(count);
  const std::size_t held =
      layout.chunks <= 1 ? 3 * count : 2 * (count + tuning_.lanes * layout.chunk_length);
  // The runs are one allocation. A quarter more covers the cuts and the rounding of allocations.
  return count < most_resident_keys && count * sizeof(Word) <= device.max_allocation &&
         (held + held / 4) * sizeof(Word) <= manager_.device_memory(device);
}

template <class Word>
std::size_t DeviceSort<Word>::batch_limit(const ceria::DeviceInfo& device) const {
  return std::min({tuning_.chunk_bytes, device.max_allocation,
                   manager_.device_memory(device) / (2 * (tuning_.lanes + 2))}) /
         sizeof(Word);
}

template <class Word>
auto DeviceSort<Word>::make_lane(const ceria::DeviceInfo& device, std::size_t count) const -> Lane {
  return {&device,
          {manager_.allocate<Word>(count, ceria::Usage::scratch),
           manager_.allocate<Word>(count, ceria::Usage::scratch)}};
}

template <class Word>
void DeviceSort<Word>::make_runs(const Lane& lane, int priority, const Words& from, Kind from_kind,
                                 const Words& to, Kind to_kind, std::size_t run_length) const {
  const std::size_t count = from.size();
  const std::size_t tiles = divide_up(count, tile());
  const std::size_t goal = std::min(run_length, count);

  bool last = tile() >= goal;
  launch(sort_tiles_, lane, priority, tiles, in(from), discard(last ? to : lane.spare[0]), count,
         code_of(from_kind), code_if(last, to_kind));
  for (std::size_t length = tile(), side = 0; !last; length *= 2, side = 1 - side) {
    last = 2 * length >= goal;
    launch(merge_runs_, lane, priority, tiles, in(lane.spare[side]),
           discard(last ? to : lane.spare[1 - side]), count, length, code_if(last, to_kind));
  }
}

template <class Word>
void DeviceSort<Word>::sort_batch(const Lane& lane, const Words& keys, Kind from, Kind to) const {
  make_runs(lane, 0, keys, from, keys, to, keys.size());
  keys.prefetch();
}

template <class Word>
void DeviceSort<Word>::sort(const ceria::DeviceInfo& device, const Words& keys, Kind kind) const {
  const std::size_t count = keys.size();
  const Layout layout = layout_of(count);
  if (layout.chunks == 1) {
    sort_batch(make_lane(device, count), keys, kind, kind);
    return;
  }
  std::vector<Lane> lanes;
  while (lanes.size() < std::min(tuning_.lanes, layout.chunks)) {
    lanes.push_back(make_lane(device, layout.chunk_length));
  }
  const auto chunk_of = [&](const Words& words, std::size_t index) {
    const std::size_t offset = index * layout.chunk_length;
    return words.slice(offset, std::min(layout.chunk_length, count - offset));
  };

  // The first chunk names all of `runs`, so that they lie in one block of device memory.
  const Words runs = manager_.allocate<Word>(count, ceria::Usage::scratch);
  for (std::size_t chunk = 0; chunk < layout.chunks; ++chunk) {
    make_runs(lanes[chunk % lanes.size()], -static_cast<int>(chunk), chunk_of(keys, chunk), kind,
              chunk == 0 ? runs : chunk_of(runs, chunk), Kind::unsigned_integer, layout.run_length);
  }

  const auto cuts = manager_.allocate<std::uint32_t>((layout.chunks + 1) * (layout.runs + 1),
                                                     ceria::Usage::scratch);
  const Lane& lane = lanes.front();
  launch(cut_runs_, lane, 0, layout.chunks + 1, in(runs), discard(cuts), count, layout.runs,
         layout.run_length, layout.chunk_length);

  // One lane finishes the parts in order, so the first is on its way home as early as can be.
  for (std::size_t part = 0; part < layout.chunks; ++part) {
    const Words result = chunk_of(keys, part);
    for (std::size_t width = 1, side = 0; width < layout.runs; width *= 2, side = 1 - side) {
      const bool last = 2 * width >= layout.runs;
      launch(merge_pieces_, lane, -static_cast<int>(part),
             result.size() / tile() + divide_up(layout.runs, 2 * width),
             in(width == 1 ? runs : lane.spare[side]),
             discard(last ? result : lane.spare[1 - side]), in(cuts), part, layout.runs,
             layout.run_length, width, code_if(last, kind));
    }
    result.prefetch();
  }
}

template class DeviceSort<std::uint32_t>;
template class DeviceSort<std::uint64_t>;

}  // namespace many_task
