#include "examples/columns/approximation.hpp"

#include "examples/columns/listing.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace columns {
namespace {

constexpr std::size_t block_masks = row_block / 32;

/// What a work-item folds: enough to repay its group's update of the table.
constexpr std::size_t folded_by_item = 16;

/// The `fold` kernel's number for counting groups, after those of `Fold`.
constexpr std::uint32_t fold_group = 3;

}  // namespace

Devices::Devices(ceria::TaskManager& owner, const Tuning& wanted) : manager(owner), tuning(wanted) {
  for (const ceria::DeviceInfo& device : manager.devices()) {
    if (device.api == ceria::Api::opencl) {
      list.push_back(device);
      tuning.group_size =
          std::min({tuning.group_size, device.max_group_size, device.max_group_extent[0]});
      // The lanes of a query of a few columns then take about an eighth of the device.
      const std::size_t memory = std::min(manager.device_memory(device), device.max_allocation);
      tuning.chunk_rows = std::min(tuning.chunk_rows, std::bit_floor(memory / 20));
      tuning.batch_rows = std::min(tuning.batch_rows, std::bit_floor(memory / 1400));
    }
  }
  tuning.chunk_rows = std::max(tuning.chunk_rows, row_block);
  tuning.batch_rows = std::max(tuning.batch_rows, row_block);
  tuning.lanes = std::max<std::size_t>(tuning.lanes, 1);
  tuning.group_size = std::max<std::size_t>(tuning.group_size, 1);
  if (list.empty()) {
    return;
  }
  const auto packed = [&](const char* entry) {
    return manager.register_task("packed.cl", entry, {.defines = {{"BITS", 1}}});
  };
  const auto unpacked = [&](const char* entry) {
    return manager.register_task("operators.cl", entry,
                                 {.defines = {{"BLOCK_MASKS", static_cast<int>(block_masks)},
                                              {"MOST_SLOTS", 1 << Plan::most_slot_bits}}});
  };
  select_range = packed("select_range");
  project = packed("project");
  select_all = unpacked("select_all");
  place = unpacked("place");
  list_rows = unpacked("list_rows");
  multiply = unpacked("multiply");
  add_key = unpacked("add_key");
  fold = unpacked("fold");
}

Approximation::Approximation(const Devices& devices, std::vector<Lane>& lanes,
                             Refinement& refinement, Wanted wanted)
    : devices_(devices),
      lanes_(lanes),
      refinement_(refinement),
      plan_(refinement.plan()),
      wanted_(wanted),
      batches_(devices.list.size()),
      slots_(plan_) {
  // Each device gets as many chunks. All queries cut a table alike, so a chunk stays where it is.
  const std::size_t rows = std::max<std::size_t>(plan_.rows, 1);
  const std::size_t chunks =
      round_up(divide_up(rows, devices.tuning.chunk_rows), devices.list.size());
  chunk_rows_ = round_up(divide_up(rows, chunks), row_block);
  batch_rows_ = round_up(std::min(devices.tuning.batch_rows, chunk_rows_), row_block);

  lanes_.resize(devices.list.size() * devices.tuning.lanes);
  tables_.resize(lanes_.size());
  for (const Plan::Filter& filter : plan_.filters) {
    const auto bits = static_cast<int>(filter.column.bits());
    selectors_.push_back(devices.select_range.with({{"BITS", bits}}));
  }
  for (const Plan::Input& input : plan_.inputs) {
    const auto bits = static_cast<int>(input.source.column.bits());
    projectors_.push_back(devices.project.with({{"BITS", bits}}));
  }
}

Approximation::Chunk Approximation::chunk_at(std::size_t number) const {
  const std::size_t rows = std::min(chunk_rows_, plan_.rows - number * chunk_rows_);
  return {number, number * chunk_rows_, rows, divide_up(rows, row_block)};
}

ceria::Buffer<const std::uint32_t> Approximation::codes_of(const Column& column,
                                                           const Chunk& chunk) const {
  return column.approximation().slice(chunk.first_row / 32 * column.bits(),
                                      chunk.blocks * block_masks * column.bits());
}

template <class... Arguments>
void Approximation::launch(const ceria::Kernel& kernel, std::size_t lane, std::size_t items,
                           const Arguments&... arguments) const {
  devices_.manager.create_task(kernel)
      .on(devices_.list[lane % devices_.list.size()])
      .group_size(devices_.tuning.group_size)
      .iterate(round_up(items, devices_.tuning.group_size), arguments...);
}

/// Kernels take scratch buffers whole, so that each stays one block of device memory.
template <class T>
void Approximation::reserve(ceria::Buffer<T>& buffer, std::size_t size, ceria::Usage usage) const {
  if (buffer.size() < size) {
    buffer = devices_.manager.allocate<T>(size, usage);
  }
}

void Approximation::run() {
  const std::size_t chunks = divide_up(plan_.rows, chunk_rows_);
  std::size_t selected = 0;
  for (std::size_t number = 0; number < chunks; ++number) {
    for (; selected < std::min(chunks, number + lanes_.size()); ++selected) {
      select(chunk_at(selected));
    }
    std::array<std::size_t, 2> counts{};
    std::ranges::copy(lanes_[number % lanes_.size()].counts.read(), counts.begin());
    for (const Kind kind : {Kind::doubtful, Kind::sure}) {
      const std::size_t count = counts[static_cast<std::size_t>(kind)];
      for (std::size_t first = 0; first < count; first += batch_rows_) {
        process(chunk_at(number), kind, first, std::min(batch_rows_, count - first));
      }
    }
  }

  std::erase_if(tables_, [](const auto& table) { return table.empty(); });
  for (const auto& table : tables_) {
    table.prefetch();
  }
  for (const auto& table : tables_) {
    slots_.add(table.read());
  }
  if (plan_.settles) {
    refinement_.add(slots_.settled());
  }
}

void Approximation::select(const Chunk& chunk) {
  const std::size_t index = chunk.number % lanes_.size();
  Lane& lane = lanes_[index];
  reserve(lane.masks, chunk_rows_ / 32, ceria::Usage::scratch);
  reserve(lane.starts, chunk_rows_ / row_block * 2, ceria::Usage::scratch);
  reserve(lane.counts, 2, ceria::Usage::shared);

  const std::size_t masks = chunk.blocks * block_masks;
  launch(devices_.select_all, index, masks, out(lane.masks), out(lane.counts), masks, chunk.rows);
  for (std::size_t i = 0; i < plan_.filters.size(); ++i) {
    const Plan::Filter& filter = plan_.filters[i];
    launch(selectors_[i], index, masks, in(codes_of(filter.column, chunk)), inout(lane.masks),
           masks, filter.maybe.least, filter.maybe.most, filter.sure.least, filter.sure.most);
  }
  launch(devices_.place, index, chunk.blocks, in(lane.masks), out(lane.starts), inout(lane.counts),
         chunk.blocks);
  lane.counts.prefetch();
}

void Approximation::process(const Chunk& chunk, Kind kind, std::size_t first, std::size_t count) {
  const bool settled = kind == Kind::sure && plan_.settles;
  const bool refined = wanted_.result && !settled;
  const std::size_t inputs =
      refined && kind == Kind::doubtful ? plan_.inputs.size() : plan_.operands;
  const std::size_t device = chunk.number % batches_.size();
  const std::size_t index = (batches_[device]++ * batches_.size() + device) % lanes_.size();
  const Batch batch{{kind, count, round_up(count, row_block), inputs}, index};

  Lane& lane = lanes_[index];
  const std::size_t arrays = 1 + plan_.inputs.size() + (plan_.keys.empty() ? 0 : 1);
  reserve(lane.batch, arrays * batch_rows_, ceria::Usage::shared);
  const Lane& selection = lanes_[chunk.number % lanes_.size()];
  launch(devices_.list_rows, index, chunk.blocks, in(selection.masks), in(selection.starts),
         out(lane.batch), chunk.blocks, static_cast<std::uint32_t>(kind), first, count,
         chunk.first_row);
  project(chunk, batch);
  if (wanted_.estimate || settled) {
    group_and_fold(batch);
  }
  if (wanted_.estimate && plan_.lists) {
    list(batch);
  }
  if (refined) {
    refinement_.submit(devices_.manager, lane.batch, batch);
  }
}

void Approximation::project(const Chunk& chunk, const Batch& batch) {
  for (std::size_t i = 0; i < batch.inputs; ++i) {
    const auto& [source, index_array, bias] = plan_.inputs[i];
    // A foreign key may lead anywhere in its column.
    const auto codes = source.key ? source.column.approximation() : codes_of(source.column, chunk);
    launch(projectors_[i], batch.lane, batch.count, in(codes), inout(lanes_[batch.lane].batch),
           batch.count, index_array * batch.stride,
           source.key ? bias : static_cast<Row>(-chunk.first_row), batch.codes_at(i));
  }
}

void Approximation::multiply(const Batch& batch, const Plan::Product& product) {
  Lane& lane = lanes_[batch.lane];
  reserve(lane.bounds, 2 * batch_rows_, ceria::Usage::scratch);
  std::uint64_t old_base = 0;
  for (const Plan::Step& step : product.steps) {
    const Column& column = plan_.column(step.input);
    const auto new_base = static_cast<std::uint64_t>(step.extent.least);
    const bool is_first = &step == &product.steps.front();
    launch(devices_.multiply, batch.lane, batch.count, in(lane.batch), inout(lane.bounds),
           batch.count, batch.codes_at(step.input), column.residual_bits(), column.spread(),
           step.origin, step.sign, is_first ? 1U : 0U, std::exchange(old_base, new_base), new_base);
  }
}

void Approximation::group_and_fold(const Batch& batch) {
  Lane& lane = lanes_[batch.lane];
  const std::size_t slots_at = batch.codes_at(batch.inputs);
  for (const Plan::Key& key : plan_.keys) {
    launch(devices_.add_key, batch.lane, batch.count, inout(lane.batch), batch.count,
           batch.codes_at(key.input), key.dropped_bits - plan_.column(key.input).residual_bits(),
           key.slot_bits, &key == &plan_.keys.front() ? 1U : 0U, slots_at);
  }
  reserve(tables_[batch.lane], slots_.table_size(), ceria::Usage::shared);
  const auto fold = [&](const auto& bounds, std::uint32_t how, unsigned shift, std::size_t line) {
    launch(devices_.fold, batch.lane, divide_up(batch.count, folded_by_item), in(lane.batch),
           in(bounds), inout(tables_[batch.lane]), batch.count, how, shift, slots_at, plan_.slots(),
           slots_.line_at(batch.kind, line));
  };
  fold(lane.batch.as<std::uint64_t>().slice(0, 0), fold_group, 0, 0);  // counting needs no bounds
  for (std::size_t i = 0; i < plan_.totals.size(); ++i) {
    const Plan::Total& total = plan_.totals[i];
    multiply(batch, total.product);
    fold(lane.bounds, static_cast<std::uint32_t>(total.fold), total.dropped_bits, 1 + i);
  }
}

void Approximation::list(const Batch& batch) {
  const Lane& lane = lanes_[batch.lane];
  const auto part = listed_.emplace_back(std::make_shared<Estimate>());
  part->projected.resize(plan_.projections.size());
  listing_tasks_.push_back(devices_.manager.spawn(
      [part](std::span<const Row> rows) { part->rows.assign(rows.begin(), rows.end()); },
      in(lane.batch.slice(0, batch.count))));
  for (std::size_t i = 0; i < plan_.projections.size(); ++i) {
    multiply(batch, plan_.projections[i]);
    const auto keep = [part, i, base = plan_.projections[i].extent().least](
                          std::span<const std::uint64_t> offsets) {
      for (std::size_t at = 0; at < offsets.size(); at += 2) {
        part->projected[i].push_back({base + offsets[at], base + offsets[at + 1]});
      }
    };
    listing_tasks_.push_back(
        devices_.manager.spawn(keep, in(lane.bounds.slice(0, 2 * batch.count))));
  }
}

Estimate Approximation::estimate() {
  for (const ceria::Task& task : listing_tasks_) {
    task.wait();
  }
  Estimate estimate{slots_.in_order(), {}, {}};
  estimate.projected.resize(plan_.projections.size());
  for (const auto& part : listed_) {
    append_rows(estimate, *part);
  }
  sort_rows(estimate);
  return estimate;
}

}  // namespace columns
