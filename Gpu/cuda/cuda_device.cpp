#include "Gpu/cuda/commands.hpp"
#include "Gpu/cuda/compiler.hpp"
#include "Gpu/cuda/context.hpp"
#include "Gpu/cuda/cuda_devices.hpp"
#include "Gpu/cuda/events.hpp"
#include "Gpu/cuda/function.hpp"
#include "Gpu/cuda/memory.hpp"
#include "Gpu/cuda/notes.hpp"
#include "Gpu/cuda/nvrtc.hpp"
#include "Gpu/cuda/stream.hpp"
#include "TaskManager/base/text.hpp"

#include <ceria/cuda.hpp>
#include <ceria/error.hpp>

#include <deque>

namespace ceria::detail {
namespace cuda {
namespace {

struct Queue {
  explicit Queue(const ContextPtr& context) : stream(context) {}

  Stream stream;
  DeviceStorage storage;
};

class CudaDevice final : public Device, private PtxTarget {
 public:
  CudaDevice(const Driver& driver, int index) : driver_(driver) {
    check(driver.device_get(&device_, index), "listing devices");
    describe(index);
  }

  ~CudaDevice() override {
    if (context_) {
      const Scope scope(*context_);
      for (Queue& queue : queues_) {
        queue.stream.synchronize();
      }
      for (Queue& queue : queues_) {
        queue.storage.clear();
      }
      storage_.clear();
    }
  }

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }

  void open(std::size_t queues) override {
    context_ = std::make_shared<Context>(driver_, device_);
    const Scope scope(*context_);
    do {
      queues_.emplace_back(context_);
    } while (queues_.size() < queues);
    events_.emplace(context_, queues_.front().stream.send());
  }

  /// That of `float4`: kernels and libraries load through vector types.
  [[nodiscard]] std::size_t alignment() const override { return 16; }

  [[nodiscard]] std::size_t free_memory() override {
    const Scope scope(*context_);
    std::size_t free = 0;
    std::size_t total = 0;
    check(driver_.memory_info(&free, &total), "asking for the free memory");
    return free;
  }

  std::unique_ptr<DeviceMemory> allocate(std::size_t bytes) override {
    return cuda::allocate(context_, bytes);
  }
  std::unique_ptr<PinnedMemory> allocate_pinned(std::size_t bytes) override {
    return cuda::allocate_pinned(context_, bytes);
  }
  std::unique_ptr<PinnedMemory> allocate_stage(std::size_t bytes) override {
    return cuda::allocate_stage(context_, bytes);
  }
  std::unique_ptr<PinnedMemory> pin(std::byte* data, std::size_t bytes, bool keeps) override {
    return cuda::pin(context_, data, bytes, keeps);
  }
  std::unique_ptr<DeviceMemory> adopt(const void* pointer, std::size_t bytes) override {
    return cuda::adopt(context_, info_.index, pointer, bytes);
  }
  [[nodiscard]] void* pointer_to(const DeviceMemory& memory) const override {
    return reinterpret_cast<void*>(static_cast<const cuda::Allocation&>(memory).handle);
  }

  [[nodiscard]] std::string compiler_identity() override {
    return cuda_compiler_identity(architecture_);
  }

  Program compile(const BuildRequest& request, Binary& binary) override {
    const Source& file = *request.source;
    binary = compile_cuda(request, architecture_, [&](const BuildRequest& image) {
      const Scope scope(*context_);
      return read_module(driver_, *open_module(file.text, "loading " + file.name), image.symbols);
    });
    if (file.is_compiled && !is_whole_image(file.text, file.name)) {
      const Scope scope(*context_);
      binary.code = cuda::assemble(context_, file.text, file.name);
    }
    Program program = load(binary);
    for (std::size_t i = 0; i < program.kernels.size(); ++i) {
      binary.signatures[i] = program.kernels[i]->signature;
    }
    return program;
  }

  Program load(const Binary& binary) override {
    Program program = describe_cuda(binary);
    const Notes notes = read_notes(binary.notes);
    std::vector<Entry> entries;
    for (const auto& kernel : program.kernels) {
      Entry entry{notes.kernels[entries.size()].symbol, kernel->signature};
      std::ranges::transform(notes.given, std::back_inserter(entry.variables),
                             &Notes::Given::symbol);
      entries.push_back(std::move(entry));
    }
    auto described = program.kernels.begin();
    for (auto& kernel : load_module(binary.code, entries, false)) {
      kernel->why_not = (*described)->why_not;
      *described++ = std::move(kernel);
    }
    return program;
  }

  PtxTarget* ptx_target() override { return this; }
  [[nodiscard]] int compute_capability() const override { return architecture_; }
  [[nodiscard]] std::string libdevice() const override { return find_libdevice(); }
  [[nodiscard]] std::string assembler() const override { return "CUDA " + info_.driver_version; }

  std::string assemble(const std::string& ptx) override {
    const Scope scope(*context_);
    return cuda::assemble(context_, ptx, "a program");
  }

  std::vector<std::unique_ptr<CompiledKernel>> load_code(
      const std::string& code, const std::vector<Entry>& entries) override {
    return load_module(code, entries, true);
  }

  EventPtr upload(std::size_t queue, Extent to, const std::byte* from, Track track) override {
    return enqueue(queue, track, [&](Stream& stream) {
      check(driver_.upload(address_of(to), from, to.bytes, stream.send()), "uploading");
    });
  }

  EventPtr download(std::size_t queue, std::byte* to, Extent from, Track track) override {
    return enqueue(queue, track, [&](Stream& stream) {
      check(driver_.download(to, address_of(from), from.bytes, stream.send()), "downloading");
    });
  }

  EventPtr copy(std::size_t queue, Extent to, Extent from, Track track) override {
    return command(queue, track, [&](Commands& commands) {
      commands.copy(address_of(to), address_of(from), from.bytes);
    });
  }

  EventPtr fill(std::size_t queue, Extent to, std::span<const std::byte> pattern,
                Track track) override {
    return command(queue, track,
                   [&](Commands& commands) { commands.fill(address_of(to), to.bytes, pattern); });
  }

  EventPtr launch(std::size_t queue, const Launch& launch, Track track) override {
    return command(queue, track, [&](Commands& commands) {
      static_cast<const Function&>(*launch.kernel).launch(launch, commands, parameters_);
    });
  }

  EventPtr call(std::size_t queue, const NativeLaunch& launch, Track track) override {
    slots_.clear();
    for (const LaunchArgument& argument : launch.arguments) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver's addresses are integers
      void* const pointer = reinterpret_cast<void*>(address_of(argument.extent));
      const bool is_value = argument.kind == LaunchArgument::Kind::value;
      slots_.push_back(
          {is_value ? const_cast<void*>(argument.value) : pointer, argument.extent.bytes});
    }
    slots_.emplace_back();  // a call without arguments still gets slots
    return enqueue(queue, track, [&](Stream& stream) {
      CudaContext context{stream.send(), info_.index, launch.range, storage_,
                          queues_[queue].storage};
      launch.invoke(launch.function, Call{{.end = launch.range.extent}, slots_.data(), &context});
    });
  }

  EventPtr record(std::size_t queue) override {
    return enqueue(queue, Track::end, [](Stream& /*stream*/) {});
  }

  EventPtr record_foreign(void* stream) override {
    const Scope scope(*context_);
    return events_->record_foreign(static_cast<CUstream_st*>(stream));
  }

  void wait(std::size_t queue, const Event& event) override {
    enqueue(queue, Track::none, [&](Stream& stream) { events_->wait(stream.send(), event); });
  }

  void flush(std::size_t queue) override {
    enqueue(queue, Track::none, [](Stream& stream) { stream.send(); });
  }

  bool poll(const Event& event) override {
    const Scope scope(*context_, Scope::Thread::queues);
    return events_->reached(event);
  }

  Interval interval(const Event& event) override {
    const Scope scope(*context_, Scope::Thread::queues);
    return events_->interval(event);
  }

  std::unique_ptr<DeviceGraph> build_graph(const std::function<void()>& operations,
                                           std::unique_ptr<DeviceGraph> previous) override {
    const Scope scope(*context_, Scope::Thread::queues);
    GraphCommands graph(context_);
    graph_ = &graph;
    try {
      operations();
    } catch (...) {
      graph_ = nullptr;
      throw;
    }
    graph_ = nullptr;
    return graph.finish(std::move(previous));
  }

  EventPtr launch_graph(std::size_t queue, DeviceGraph& graph, Track track) override {
    return enqueue(queue, track, [&](Stream& stream) {
      check(driver_.exec_launch(static_cast<Executable&>(graph).handle, stream.send()),
            "launching a graph");
    });
  }

 private:
  [[nodiscard]] std::size_t attribute(int which) const {
    int value = 0;
    check(driver_.device_attribute(&value, which, device_), "describing a device");
    return static_cast<std::size_t>(value);
  }

  void describe(int index) {
    std::array<char, 256> name{};
    Uuid uuid{};
    int version = 0;
    check(driver_.device_name(name.data(), name.size() - 1, device_), "describing a device");
    check(driver_.device_total_memory(&info_.memory, device_), "describing a device");
    check(driver_.version(&version), "describing a device");
    if (driver_.device_uuid(&uuid, device_) == success) {
      info_.uuid = hex_text(uuid.bytes);
    }
    architecture_ = static_cast<int>(attribute(device_major) * 10 + attribute(device_minor));
    info_.id = "cuda:" + std::to_string(index);
    info_.api = Api::cuda;
    info_.index = index;
    info_.name = name.data();
    info_.vendor = "NVIDIA Corporation";
    info_.platform = "CUDA";
    info_.version = std::to_string(architecture_ / 10) + "." + std::to_string(architecture_ % 10);
    info_.driver_version =
        std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
    info_.max_allocation = info_.memory;
    info_.local_memory = attribute(device_shared_memory);
    info_.constant_memory = attribute(device_constant_memory);
    info_.compute_units = attribute(device_multiprocessors);
    info_.max_group_size = attribute(device_max_threads);
    info_.max_group_extent = {attribute(device_max_block_x), attribute(device_max_block_y),
                              attribute(device_max_block_z)};
    info_.doubles = true;
  }

  [[nodiscard]] std::shared_ptr<const Module> open_module(const std::string& code,
                                                          const std::string& action) const {
    const auto module = std::make_shared<Module>(context_, driver_.module_unload);
    check(driver_.module_load(&module->handle, code.c_str()), action.c_str());
    return module;
  }

  [[nodiscard]] std::vector<std::unique_ptr<CompiledKernel>> load_module(
      const std::string& code, const std::vector<Entry>& entries, bool is_own) const {
    const Scope scope(*context_);
    const auto module = open_module(code, "loading a program");
    std::vector<std::unique_ptr<CompiledKernel>> kernels;
    kernels.reserve(entries.size());
    for (const Entry& entry : entries) {
      kernels.push_back(
          std::make_unique<Function>(module, driver_, entry, info_.local_memory, is_own));
    }
    return kernels;
  }

  template <class Operation>
  EventPtr enqueue(std::size_t queue, Track track, const Operation& operation) {
    const Scope scope(*context_, Scope::Thread::queues);
    Stream& stream = queues_[queue].stream;
    EventPtr event = track == Track::none
                         ? nullptr
                         : events_->begin(track == Track::timed ? stream.send() : nullptr,
                                          track == Track::timed);
    operation(stream);
    if (event) {
      events_->end(stream.send(), *event);
    }
    return event;
  }

  /// For the operations that a graph can hold. They go to the one being built, if there is one.
  template <class Operation>
  EventPtr command(std::size_t queue, Track track, const Operation& operation) {
    if (graph_ != nullptr) {
      operation(*graph_);
      return nullptr;
    }
    return enqueue(queue, track, operation);
  }

  const Driver& driver_;
  int device_ = 0;
  int architecture_ = 0;
  DeviceInfo info_;
  ContextPtr context_;
  std::deque<Queue> queues_;
  std::optional<Events> events_;
  DeviceStorage storage_;
  GraphCommands* graph_ = nullptr;  ///< during `build_graph`

  // Scratch space of the queues' thread, kept so that a launch allocates nothing.
  Parameters parameters_;
  std::vector<Slot> slots_;
};

}  // namespace
}  // namespace cuda

std::vector<std::unique_ptr<Device>> cuda_devices() {
  std::vector<std::unique_ptr<Device>> devices;
  const cuda::Driver* driver = cuda::find_driver();
  int count = 0;
  if (driver != nullptr && driver->init(0) == cuda::success &&
      driver->device_count(&count) == cuda::success) {
    for (int index = 0; index < count; ++index) {
      try {
        devices.push_back(std::make_unique<cuda::CudaDevice>(*driver, index));
      } catch (const Error&) {
        continue;  // a card that cannot describe itself does not hide the others
      }
    }
  }
  return devices;
}

}  // namespace ceria::detail
