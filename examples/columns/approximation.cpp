#include "examples/columns/approximation.hpp"

#include "examples/columns/listing.hpp"
#include "examples/common/devices.hpp"

#include <algorithm>
#include <bit>
#include <climits>

namespace columns {
namespace {

constexpr std::size_t block_masks = row_block / 32;

/// What a work-item folds: enough to repay its group's update of the table.
constexpr std::size_t folded_by_item = 16;

/// The `fold` kernel's number for counting groups, after those of `Fold`.
constexpr std::uint32_t fold_group = 3;

}  // namespace

Devices::Devices(ceria::TaskManager& owner, const Tuning& wanted) : manager(owner), tuning(wanted) {
  if (tuning.uses_devices) {
    list = examples::distinct_devices(manager);
  }
  for (const ceria::DeviceInfo& device : list) {
    tuning.group_size =
        std::min({tuning.group_size, device.max_group_size, device.max_group_extent[0]});
    // The lanes of a query of a few columns then take about an eighth of the device.
    const std::size_t memory = std::min(manager.device_memory(device), device.max_allocation);
    tuning.chunk_rows = std::min(tuning.chunk_rows, std::bit_floor(memory / 20));
    tuning.batch_rows = std::min(tuning.batch_rows, std::bit_floor(memory / 1400));
  }
  tuning.chunk_rows = std::max(tuning.chunk_rows, row_block);
  tuning.batch_rows = std::max(tuning.batch_rows, row_block);
  tuning.lanes = std::max<std::size_t>(tuning.lanes, 1);
  tuning.group_size = std::max<std::size_t>(tuning.group_size, 1);
  if (list.empty()) {
    return;
  }
  const auto packed = [&](const char* entry) {
    return manager.register_task("packed.cl", entry, {.needs = {"BITS"}});
  };
  const auto unpacked = [&](const char* entry) {
    return manager.register_task("operators.cl", entry,
                                 {.defines = {{"BLOCK_MASKS", static_cast<int>(block_masks)},
                                              {"MOST_SLOTS", 1 << Plan::most_slot_bits}}});
  };
  select_range = packed("select_range");
  project = packed("project");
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
      slots_(plan_),
      batches_(devices.list.size()) {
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

Approximation::~Approximation() {
  for (const ceria::Task& task : cuts_) {
    try {
      task.wait();
    } catch (...) {
      // `run` has thrown already.
    }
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
  const std::size_t group =
      std::min(devices_.tuning.group_size, kernel.max_group_size(ceria::Target::device));
  devices_.manager.create_task(kernel)
      .on(devices_.list[lane % devices_.list.size()])
      .group_size(group)
      .iterate(round_up(items, group), arguments...);
}

/// Kernels take scratch buffers whole, so that each stays one block of device memory.
template <class T>
void Approximation::reserve(ceria::Buffer<T>& buffer, std::size_t size, ceria::Usage usage) const {
  if (buffer.size() < size) {
    buffer = devices_.manager.allocate<T>(size, usage);
  }
}

void Approximation::run() {
  for (std::size_t number = 0; number * chunk_rows_ < plan_.rows; ++number) {
    select(chunk_at(number));
  }
  for (const ceria::Task& task : cuts_) {
    task.wait();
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
  for (std::size_t i = 0; i < plan_.filters.size(); ++i) {
    const Plan::Filter& filter = plan_.filters[i];
    launch(selectors_[i], index, masks, in(codes_of(filter.column, chunk)), inout(lane.masks),
           discard(lane.counts), masks, chunk.rows, i == 0 ? 1U : 0U, filter.maybe.least,
           filter.maybe.most, filter.sure.least, filter.sure.most);
  }
  launch(devices_.place, index, chunk.blocks, in(lane.masks), discard(lane.starts),
         inout(lane.counts), chunk.blocks);
  const auto go_on = [this, chunk](auto counts, auto... selection) {
    cut(chunk, counts, {selection...});
  };
  cuts_.push_back(devices_.manager.create_task(go_on).name("cut").priority(1).spawn(
      in(lane.counts), lazy_in(lane.masks), lazy_in(lane.starts)));
}

void Approximation::cut(const Chunk& chunk, std::span<const std::uint32_t> counts,
                        const Selection& selection) {
  const std::lock_guard lock(mutex_);
  for (const Kind kind : {Kind::doubtful, Kind::sure}) {
    const std::size_t count = counts[static_cast<std::size_t>(kind)];
    for (std::size_t first = 0; first < count; first += batch_rows_) {
      process(chunk, selection, kind, first, std::min(batch_rows_, count - first));
    }
  }
}

void Approximation::process(const Chunk& chunk, const Selection& selection, Kind kind,
                            std::size_t first, std::size_t count) {
  const bool settled = kind == Kind::sure && plan_.settles;
  const bool refined = wanted_.result && !settled;
  const std::size_t inputs =
      refined && kind == Kind::doubtful ? plan_.inputs.size() : plan_.operands;
  const std::size_t device = chunk.number % batches_.size();
  const Batch batch{kind, count, (batches_[device]++ * batches_.size() + device) % lanes_.size()};

  auto& arrays = lanes_[batch.lane].batch;
  arrays.resize(std::max(arrays.size(), 1 + inputs));
  std::vector<ceria::Buffer<std::uint32_t>> used;  // only these parts come home
  for (auto& array : std::span(arrays).first(1 + inputs)) {
    reserve(array, batch_rows_, ceria::Usage::shared);
    used.push_back(array.slice(0, count));
  }
  launch(devices_.list_rows, batch.lane, chunk.blocks, in(selection.masks), in(selection.starts),
         discard(arrays[0]), chunk.blocks, static_cast<std::uint32_t>(kind), first, count,
         chunk.first_row);
  for (std::size_t input = 0; input < inputs; ++input) {
    project(chunk, batch, input);
  }
  if (wanted_.estimate || settled) {
    group_and_fold(batch);
  }
  if (wanted_.estimate && plan_.lists) {
    list(batch);
  }
  if (refined) {
    // The oldest first, since the devices wait for its lane.
    const int priority = -1 - static_cast<int>(devices_.refinements++ % INT_MAX);
    refinement_.submit(devices_.manager, kind, used, priority);
  }
}

void Approximation::project(const Chunk& chunk, const Batch& batch, std::size_t input) {
  const auto& arrays = lanes_[batch.lane].batch;
  const auto& [source, index_array, bias] = plan_.inputs[input];
  // A foreign key may lead anywhere in its column.
  const auto codes = source.key ? source.column.approximation() : codes_of(source.column, chunk);
  launch(projectors_[input], batch.lane, batch.count, in(codes), in(arrays[index_array]),
         discard(arrays[1 + input]), batch.count,
         source.key ? bias : static_cast<Row>(-chunk.first_row));
}

void Approximation::multiply(const Batch& batch, const Plan::Product& product) {
  Lane& lane = lanes_[batch.lane];
  reserve(lane.bounds, 2 * batch_rows_, ceria::Usage::scratch);
  std::uint64_t old_base = 0;
  for (const Plan::Step& step : product.steps) {
    const Column& column = plan_.column(step.input);
    const auto new_base = static_cast<std::uint64_t>(step.extent.least);
    const bool is_first = &step == &product.steps.front();
    launch(devices_.multiply, batch.lane, batch.count, in(lane.batch[1 + step.input]),
           inout(lane.bounds), batch.count, column.residual_bits(), column.spread(), step.origin,
           step.sign, is_first ? 1U : 0U, std::exchange(old_base, new_base), new_base);
  }
}

void Approximation::group_and_fold(const Batch& batch) {
  Lane& lane = lanes_[batch.lane];
  reserve(lane.slots, plan_.keys.empty() ? 1 : batch_rows_, ceria::Usage::scratch);
  for (const Plan::Key& key : plan_.keys) {
    launch(devices_.add_key, batch.lane, batch.count, in(lane.batch[1 + key.input]),
           inout(lane.slots), batch.count,
           key.dropped_bits - plan_.column(key.input).residual_bits(), key.slot_bits,
           &key == &plan_.keys.front() ? 1U : 0U);
  }
  reserve(tables_[batch.lane], slots_.table_size(), ceria::Usage::shared);
  const auto fold = [&](const auto& bounds, std::uint32_t how, unsigned shift, std::size_t line) {
    launch(devices_.fold, batch.lane, divide_up(batch.count, folded_by_item), in(lane.batch[0]),
           in(lane.slots), in(bounds), inout(tables_[batch.lane]), batch.count, how, shift,
           plan_.slots(), slots_.line_at(batch.kind, line));
  };
  fold(lane.slots.as<std::uint64_t>().slice(0, 0), fold_group, 0, 0);  // counting needs no bounds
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
      in(lane.batch[0].slice(0, batch.count))));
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
