#pragma once

#include "TaskManager/base/clock.hpp"
#include "tests/support/fake_machine.hpp"

#include <ceria/cuda.hpp>
#include <ceria/opencl.hpp>

namespace ceria::fake {

/// A fake device as the runtime sees it.
class Driver final : public detail::Device, private detail::PtxTarget {
 public:
  using Extent = detail::Extent;
  using EventPtr = detail::EventPtr;
  using Track = detail::Track;

  explicit Driver(std::shared_ptr<Machine> machine) : machine_(std::move(machine)) {
    const Options& options = machine_->options;
    info_.id = (options.api == Api::cuda ? "cuda:" : "opencl:") + std::to_string(options.index);
    info_.api = options.api;
    info_.index = options.index;
    info_.name = info_.vendor = info_.platform = "fake";
    info_.type = options.type;
    info_.uuid = options.uuid;
    info_.memory = info_.max_allocation = options.memory;
    info_.local_memory = info_.constant_memory = 65536;
    info_.compute_units = 8;
    info_.max_group_size = 1024;
    info_.max_group_extent = {1024, 1024, 64};
    info_.doubles = true;
    if (options.describe) {
      options.describe(info_);
    }
  }
  ~Driver() override {
    const Lock lock(machine_->mutex);
    machine_->require(machine_->counts.events == 0, "an event outlives its device");
    machine_->drain();
  }

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  void open(std::size_t queues) override {
    const auto lock = begin(Op::other);
    machine_->queues = queues;
  }
  [[nodiscard]] std::size_t alignment() const override { return machine_->options.alignment; }
  [[nodiscard]] std::size_t free_memory() override {
    const auto lock = begin(Op::other);
    return info_.memory - machine_->counts.memory;
  }

  std::unique_ptr<detail::DeviceMemory> allocate(std::size_t bytes) override {
    const auto lock = begin(Op::allocate);
    Counts& counts = machine_->counts;
    machine_->require(bytes != 0, "an allocation is empty");
    if (bytes > info_.memory - counts.memory) {
      throw Error(ErrorCode::out_of_memory, "the fake device is full");
    }
    auto memory = std::make_unique<Memory>(machine_);
    const std::shared_ptr<std::byte> data = poisoned(bytes, bytes);
    memory->bytes = {data.get(), bytes};
    memory->release = [data, bytes, &counts] { counts.memory -= bytes; };
    counts.peak_memory = std::max(counts.peak_memory, counts.memory += bytes);
    return memory;
  }

  std::unique_ptr<detail::PinnedMemory> allocate_pinned(std::size_t bytes) override {
    const auto lock = begin(Op::allocate_pinned);
    // Most of a stage buffer is never used, and its pages are better left untouched.
    return note_pinned(poisoned(bytes, std::min<std::size_t>(bytes, 4096)), bytes);
  }

  std::unique_ptr<detail::PinnedMemory> pin(std::byte* data, std::size_t bytes,
                                            bool /*keeps*/) override {
    const auto lock = begin(Op::other);
    const auto next = machine_->pinned.lower_bound(data);
    if (!machine_->options.pins_in_place || find_pinned(data, 1) != nullptr ||
        (next != machine_->pinned.end() && next->first < data + bytes)) {
      return nullptr;
    }
    return note_pinned({std::shared_ptr<void>(), data}, bytes);
  }

  std::unique_ptr<detail::DeviceMemory> adopt(const void* pointer, std::size_t bytes) override {
    const auto lock = begin(Op::other);
    auto* data = static_cast<std::byte*>(const_cast<void*>(pointer));
    auto found = machine_->foreign.upper_bound(data);
    if (found == machine_->foreign.begin() || data + bytes > (--found)->first + found->second) {
      return nullptr;
    }
    auto memory = std::make_unique<Memory>(machine_);
    memory->bytes = {data, bytes};
    memory->adopted = true;
    return memory;
  }
  [[nodiscard]] void* pointer_to(const detail::DeviceMemory& memory) const override {
    return static_cast<const Memory&>(memory).bytes.data();
  }

  [[nodiscard]] std::string compiler_identity() override { return "fake " + info_.id; }
  detail::Program compile(const detail::BuildRequest& request, detail::Binary& binary) override {
    binary.code = request.source->name;
    detail::Program program = load(binary);
    binary.signatures.clear();
    for (const auto& kernel : program.kernels) {
      binary.signatures.push_back(kernel->signature);
    }
    return program;
  }
  detail::Program load(const detail::Binary& binary) override {
    const auto lock = begin(Op::build);
    detail::Program program;
    const auto& kernels = machine_->kernels;
    const auto [first, last] =
        kernels.equal_range(kernels.contains(binary.code) ? binary.code : "");
    for (auto entry = first; entry != last; ++entry) {
      auto built = std::make_unique<BuiltKernel>(machine_);
      built->kernel = entry->second;
      built->signature = entry->second->signature;
      program.kernels.push_back(std::move(built));
    }
    return program;
  }

  detail::PtxTarget* ptx_target() override { return machine_->options.takes_ptx ? this : nullptr; }
  [[nodiscard]] int compute_capability() const override { return 90; }
  [[nodiscard]] std::string libdevice() const override { return ""; }
  [[nodiscard]] std::string assembler() const override { return "fake"; }
  std::string assemble(const std::string& /*ptx*/) override { return ""; }
  std::vector<std::unique_ptr<detail::CompiledKernel>> load_code(
      const std::string& /*code*/, const std::vector<PtxTarget::Entry>& entries) override {
    const auto lock = begin(Op::build);
    std::vector<std::unique_ptr<detail::CompiledKernel>> kernels;
    for (const PtxTarget::Entry& entry : entries) {
      auto built = std::make_unique<BuiltKernel>(machine_);
      built->signature = entry.signature;
      for (const auto& [file, added] : machine_->kernels) {
        built->kernel = added->signature.name == entry.signature.name ? added : built->kernel;
      }
      kernels.push_back(std::move(built));
    }
    return kernels;
  }

  EventPtr upload(std::size_t queue, Extent to, const std::byte* from, Track track) override {
    const auto lock = begin(Op::upload);
    return submit(Op::upload, queue, track,
                  {[=, data = bytes_of(to)] { std::memcpy(data.data(), from, to.bytes); },
                   {use(to, true), use_pinned(from, to.bytes)}});
  }
  EventPtr download(std::size_t queue, std::byte* to, Extent from, Track track) override {
    const auto lock = begin(Op::download);
    return submit(Op::download, queue, track,
                  {[=, data = bytes_of(from)] { std::memcpy(to, data.data(), from.bytes); },
                   {use(from, false), use_pinned(to, from.bytes)}});
  }
  EventPtr copy(std::size_t queue, Extent to, Extent from, Track track) override {
    const auto lock = begin(Op::copy);
    machine_->require(to.bytes == from.bytes, "the two sides of a copy differ in size");
    return submit(Op::copy, queue, track,
                  {[target = bytes_of(to), source = bytes_of(from)] {
                     std::memcpy(target.data(), source.data(), source.size());
                   },
                   {use(to, true), use(from, false)}});
  }
  EventPtr fill(std::size_t queue, Extent to, std::span<const std::byte> pattern,
                Track track) override {
    const auto lock = begin(Op::fill);
    const std::size_t width = pattern.size();
    machine_->require(8 % width == 0 && (to.offset | to.bytes) % width == 0,
                      "a pattern does not fit its fill");
    return submit(Op::fill, queue, track,
                  {[data = bytes_of(to), bytes = std::vector(pattern.begin(), pattern.end())] {
                     for (std::size_t at = 0; at + bytes.size() <= data.size();
                          at += bytes.size()) {
                       std::memcpy(&data[at], bytes.data(), bytes.size());
                     }
                   },
                   {use(to, true)}});
  }

  EventPtr launch(std::size_t queue, const detail::Launch& launch, Track track) override {
    const auto lock = begin(Op::launch);
    machine_->require(launch.range.count() != 0, "a launch is empty");
    const auto& kernel = static_cast<const BuiltKernel*>(launch.kernel)->kernel;
    Operation operation;
    Call call{launch.range, launch.group, {}, launch.first};
    auto owned = std::make_shared<std::deque<std::vector<std::byte>>>();
    auto parameter = kernel->signature.parameters.begin();
    const detail::Alarm alarm = launch.alarm;
    auto* const flags = launch.number != 0
                            ? reinterpret_cast<detail::FaultFlags*>(bytes_of(alarm.flags).data())
                            : nullptr;
    for (const detail::LaunchArgument& argument : launch.arguments) {
      const Extent& extent = argument.extent;
      if (flags != nullptr && extent.memory == alarm.flags.memory) {
        operation.uses.push_back(use(extent, false));
        call.report = [flags, alarm, number = launch.number](detail::Fault fault) {
          *flags = *alarm.report = {1, number, fault.encode()};
        };
      } else if (argument.kind != Passed::buffer) {
        call.arguments.emplace_back(owned->emplace_back(extent.bytes, fake::Device::poison));
        if (argument.kind == Passed::value) {
          std::memcpy(owned->back().data(), argument.value, extent.bytes);
        }
      } else if (extent.memory == nullptr) {
        call.arguments.emplace_back();
      } else {
        machine_->require(
            extent.offset % alignment() == 0 || static_cast<Memory*>(extent.memory)->adopted,
            "an argument is not aligned");
        call.arguments.push_back(bytes_of(extent));
        operation.uses.push_back(use(extent, !parameter->is_const));
      }
      const bool counts = argument.kind != Passed::local || info_.api == Api::opencl;
      parameter += counts && parameter != kernel->signature.parameters.end() ? 1 : 0;
    }
    operation.work = [kernel, call = std::move(call), owned, flags] {
      if (flags == nullptr || flags->launch == 0) {
        kernel->body(call);
      }
    };
    return submit(Op::launch, queue, track, std::move(operation));
  }

  EventPtr call(std::size_t queue, const detail::NativeLaunch& launch, Track track) override {
    const auto lock = begin(Op::launch);
    machine_->require(building_ == nullptr, "a native call is put in a graph");
    Operation operation{[] {}, {}};
    std::vector<detail::Slot> slots;
    for (const detail::LaunchArgument& argument : launch.arguments) {
      const Extent& extent = argument.extent;
      slots.push_back({const_cast<void*>(argument.value), extent.bytes});
      if (extent.memory != nullptr) {
        slots.back().data = bytes_of(extent).data();
        operation.uses.push_back(use(extent, false));
      }
    }
    slots.emplace_back();
    void* stream = &machine_->lanes.at(queue);
    DeviceStorage& own = queue_storage_.at(queue);
    CudaContext cuda{static_cast<CUstream_st*>(stream), info_.index, launch.range, storage_, own};
    OpenClContext opencl{
        static_cast<_cl_command_queue*>(stream), nullptr, nullptr, launch.range, storage_, own};
    launch.invoke(launch.function, {{.end = launch.range.extent},
                                    slots.data(),
                                    info_.api == Api::cuda ? static_cast<void*>(&cuda) : &opencl});
    return submit(Op::launch, queue, track, std::move(operation));
  }

  std::unique_ptr<detail::DeviceGraph> build_graph(
      const std::function<void()>& operations,
      std::unique_ptr<detail::DeviceGraph> previous) override {
    if (!machine_->options.graphs) {
      return nullptr;
    }
    const auto lock = begin(Op::other);
    ++machine_->counts.graph_builds;
    if (!previous) {
      previous = std::make_unique<Graph>(machine_);
    }
    building_ = static_cast<Graph*>(previous.get());
    building_->launches.clear();
    try {
      operations();
    } catch (...) {
      std::exchange(building_, nullptr)->uses = {};  // a driver lets a running graph finish
      throw;
    }
    building_ = nullptr;
    return previous;
  }
  EventPtr launch_graph(std::size_t queue, detail::DeviceGraph& given, Track track) override {
    const auto lock = begin(Op::launch);
    ++machine_->counts.graph_launches;
    auto& graph = static_cast<Graph&>(given);
    Operation all{[launches = graph.launches] {
                    for (const Operation& launch : launches) {
                      launch.work();
                    }
                  },
                  {{&graph.uses, false}}};
    for (const Operation& launch : graph.launches) {
      all.uses.insert(all.uses.end(), launch.uses.begin(), launch.uses.end());
    }
    return submit(Op::launch, queue, track, std::move(all));
  }

  EventPtr record(std::size_t queue) override {
    const auto lock = begin(Op::other);
    return submit(Op::other, queue, Track::end, {[] {}, {}});
  }
  EventPtr record_foreign(void* /*stream*/) override {
    const auto lock = begin(Op::other);
    return end_of(foreign_lane);
  }
  void wait(std::size_t queue, const detail::Event& event) override {
    const auto lock = begin(Op::other);
    machine_->lanes.at(queue).clock.join(flushed(event).clock);
  }
  void flush(std::size_t queue) override {
    const auto lock = begin(Op::other);
    machine_->lanes.at(queue).flushed = machine_->lanes.at(queue).clock[queue];
  }
  bool poll(const detail::Event& given) override {
    const Lock lock(machine_->mutex);
    const Event& event = flushed(given);
    machine_->advance();
    machine_->check_present();
    if (machine_->lanes[event.queue].ended < event.clock[event.queue]) {
      return false;
    }
    machine_->seen.join(event.clock);
    return true;
  }
  detail::Interval interval(const detail::Event& given) override {
    const Lock lock(machine_->mutex);
    const auto& event = static_cast<const Event&>(given);
    machine_->require(event.interval && machine_->seen.covers(event.clock),
                      "an event has no interval yet, or never will");
    return event.interval ? *event.interval : detail::Interval{};
  }

 private:
  using Passed = detail::LaunchArgument::Kind;

  std::unique_lock<std::recursive_mutex> begin(Op op) {
    std::unique_lock lock(machine_->mutex);
    machine_->begin(op);
    return lock;
  }

  static std::shared_ptr<std::byte> poisoned(std::size_t bytes, std::size_t spoiled) {
    constexpr std::align_val_t alignment{256};
    auto* data = static_cast<std::byte*>(operator new(bytes, alignment));
    std::fill_n(data, spoiled, fake::Device::poison);
    return {data, [](std::byte* old) { operator delete(old, alignment); }};
  }

  std::unique_ptr<detail::PinnedMemory> note_pinned(const std::shared_ptr<std::byte>& data,
                                                    std::size_t bytes) {
    auto memory = std::make_unique<Counted<detail::PinnedMemory, &Counts::pinned>>(machine_);
    memory->data = data.get();
    memory->release = [data, &pinned = machine_->pinned] { pinned.erase(data.get()); };
    machine_->pinned[data.get()] = {bytes, &memory->uses};
    return memory;
  }

  Uses* find_pinned(const std::byte* data, std::size_t bytes) const {
    auto found = machine_->pinned.upper_bound(data);
    return found != machine_->pinned.begin() &&
                   data + bytes <= std::prev(found)->first + std::prev(found)->second.bytes
               ? std::prev(found)->second.uses
               : nullptr;
  }

  std::pair<Uses*, bool> use_pinned(const std::byte* data, std::size_t bytes) {
    Uses* uses = find_pinned(data, bytes);
    machine_->require(uses != nullptr, "the host side of a transfer is not pinned");
    return {uses, false};
  }

  static std::pair<Uses*, bool> use(Extent extent, bool write) {
    return {&static_cast<Memory*>(extent.memory)->uses, write};
  }

  std::span<std::byte> bytes_of(Extent extent) {
    const std::span<std::byte> all = static_cast<Memory*>(extent.memory)->bytes;
    if (extent.bytes == 0 || extent.offset > all.size() ||
        extent.bytes > all.size() - extent.offset) {
      machine_->require(false, "an extent is empty or lies outside its memory");
      throw Error(ErrorCode::device_error, "bad extent");
    }
    return all.subspan(extent.offset, extent.bytes);
  }

  const Event& flushed(const detail::Event& given) {
    const auto& event = static_cast<const Event&>(given);
    machine_->require(machine_->lanes[event.queue].flushed >= event.clock[event.queue],
                      "an event is waited for, but its queue was not flushed");
    return event;
  }

  std::unique_ptr<Event> end_of(std::size_t queue) {
    auto event = std::make_unique<Event>(machine_);
    event->queue = queue;
    event->clock = machine_->lanes.at(queue).clock;
    return event;
  }

  EventPtr submit(Op op, std::size_t queue, Track track, Operation operation) {
    if (building_ != nullptr) {
      machine_->require(
          track == Track::none && (op == Op::launch || op == Op::fill || op == Op::copy),
          "a graph gets something tracked, or no launch, fill or copy");
      building_->launches.push_back(std::move(operation));
      return nullptr;
    }
    machine_->require(queue < machine_->queues, "there is no such queue");
    ++machine_->lanes.at(queue).use.at(static_cast<std::size_t>(op));
    std::shared_ptr<detail::Interval> interval;
    if (track == Track::timed) {
      interval = std::make_shared<detail::Interval>();
      operation.work = [interval, work = std::move(operation.work)] {
        interval->begin = detail::now();
        work();
        interval->end = detail::now();
      };
    }
    auto event = track != Track::none ? end_of(queue) : nullptr;  // it may throw, so it comes first
    machine_->enqueue(queue, std::move(operation.work));
    for (const auto& [uses, write] : operation.uses) {
      if (uses != nullptr) {
        machine_->use(queue, *uses, write);
      }
    }
    if (event) {
      event->clock = machine_->lanes.at(queue).clock;
      event->interval = interval;
    }
    return event;
  }

  std::shared_ptr<Machine> machine_;
  DeviceInfo info_;
  Graph* building_ = nullptr;
  DeviceStorage storage_;
  std::array<DeviceStorage, lane_count> queue_storage_;
};

}  // namespace ceria::fake
