#include "Gpu/opencl/opencl_device.hpp"

#include "Gpu/opencl/compiler.hpp"
#include "Gpu/opencl/kernel.hpp"
#include "Gpu/opencl/memory.hpp"
#include "Gpu/opencl/platforms.hpp"
#include "Gpu/opencl/queue.hpp"
#include "Gpu/opencl/signal_handlers.hpp"
#include "TaskManager/base/process.hpp"
#include "TaskManager/base/scratch.hpp"

#include <ceria/opencl.hpp>

#include <atomic>
#include <cstdlib>
#include <mutex>

namespace ceria::detail::opencl {
namespace {

/// Keeps every size that a driver's fill sees within 32 bits.
constexpr std::size_t fill_step = std::size_t{1} << 30U;
/// A driver need not fail the events behind a fault, so one that is this late prompts a check.
constexpr std::int64_t patience_ns = 1'000'000'000;

/// PoCL 7 repeats a load after a barrier instead of keeping its value, which is wrong if the memory
/// was written meanwhile. Only its environment turns that off, and PoCL changes that itself as it
/// starts. Returns a flag that keeps code made otherwise from being found in a cache.
std::string stop_pocl_reloading(const Context& context) {
  constexpr const char* name = "POCL_PREGION_VALUE_REMAT";
  if (!context.is_pocl() || !context.info.driver_version.starts_with("7.")) {
    return {};
  }
  setenv(name, "0", 0);  // NOLINT(concurrency-mt-unsafe)
  return environment_variable(name) == "0" ? " -D__CERIA_LOADS_ONCE__" : "";
}

class OpenClDevice final : public Device {
 public:
  OpenClDevice(FindDevice find, DeviceInfo info)
      : find_(std::move(find)), context_{std::move(info), {}, {}} {}

  ~OpenClDevice() override {
    context_.finish();
    for (Queue& queue : queues_) {
      queue.storage.clear();
    }
    storage_.clear();
  }

  [[nodiscard]] const DeviceInfo& info() const override { return context_.info; }

  void open(std::size_t queues) override {
    const SignalHandlersKept handlers;
    context_.device = find_();
    context_.extra_flags = stop_pocl_reloading(context_);
    alignment_ =
        std::max<std::size_t>(context_.device.getInfo<CL_DEVICE_MEM_BASE_ADDR_ALIGN>() / 8, 1);
    // The device implies the platform. If that is named, the loader refuses one it did not list.
    context_.context =
        context_.make<cl::Context>("create a context", context_.device, nullptr, nullptr, nullptr);
    service_ = make_queue(0);
    queues_ = std::vector<Queue>(queues);
    for (Queue& queue : queues_) {
      queue.handle = context_.queues.emplace_back(make_queue(CL_QUEUE_PROFILING_ENABLE));
    }
    canary_ = make_buffer(CL_MEM_READ_WRITE, 1);
    context_.check(touch(canary_), "use its memory");
  }

  [[nodiscard]] std::size_t alignment() const override { return alignment_; }

  /// OpenCL does not tell what others hold.
  [[nodiscard]] std::size_t free_memory() override {
    return info().memory - std::min(info().memory, allocated_->load());
  }

  std::unique_ptr<DeviceMemory> allocate(std::size_t bytes) override {
    // Drivers overcommit, and then fail or swap at some later launch.
    if (bytes > free_memory()) {
      throw too_large(bytes, text("has ", free_memory(), " free"));
    }
    auto memory =
        std::make_unique<Memory>(make_buffer(CL_MEM_READ_WRITE, bytes), bytes, allocated_);
    if (const cl_int status = touch(memory->whole().buffer); status != CL_SUCCESS) {
      fail_to_allocate(status, bytes);
    }
    return memory;
  }

  std::unique_ptr<PinnedMemory> allocate_pinned(std::size_t bytes) override {
    if (info().type == DeviceType::cpu) {
      auto memory = std::make_unique<PlainMemory>(bytes);
      if (memory->data == nullptr) {
        fail_to_allocate(CL_OUT_OF_HOST_MEMORY, bytes);
      }
      return memory;
    }
    const std::lock_guard lock(mapping_);
    cl::Buffer buffer = make_buffer(CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, bytes);
    cl_int status = CL_SUCCESS;
    void* mapping = service_.enqueueMapBuffer(buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes,
                                              nullptr, nullptr, &status);
    if (status != CL_SUCCESS) {
      fail_to_allocate(status, bytes);
    }
    return std::make_unique<MappedMemory>(service_, std::move(buffer), mapping);
  }

  [[nodiscard]] std::string compiler_identity() override {
    const cl::Platform platform(context_.device.getInfo<CL_DEVICE_PLATFORM>());
    // Entries hold what the probe of types has found, so a change to that needs a new number.
    return "OpenCL, probe 2\n" + info().platform + "\n" + platform.getInfo<CL_PLATFORM_VERSION>() +
           "\n" + info().name + "\n" + context_.device.getInfo<CL_DEVICE_VERSION>() + "\n" +
           info().driver_version + "\n" + std::to_string(info().max_group_size) + "\n" +
           context_.device.getInfo<CL_DEVICE_EXTENSIONS>() + context_.extra_flags;
  }

  Program compile(const BuildRequest& request, Binary& binary) override {
    const SignalHandlersKept handlers;
    return compile_program(context_, request, binary);
  }
  Program load(const Binary& binary) override {
    const SignalHandlersKept handlers;
    return load_program(context_, binary);
  }

  EventPtr upload(std::size_t queue, Extent to, const std::byte* from, Track track) override {
    return enqueue(queue, track, to.bytes == 0 ? 0 : 1, "upload", [&](Command command) {
      return clEnqueueWriteBuffer(command.queue, whole(to), CL_FALSE, to.offset, to.bytes, from,
                                  command.count, command.waits, command.event);
    });
  }

  EventPtr download(std::size_t queue, std::byte* to, Extent from, Track track) override {
    return enqueue(queue, track, from.bytes == 0 ? 0 : 1, "download", [&](Command command) {
      return clEnqueueReadBuffer(command.queue, whole(from), CL_FALSE, from.offset, from.bytes, to,
                                 command.count, command.waits, command.event);
    });
  }

  EventPtr copy(std::size_t queue, Extent to, Extent from, Track track) override {
    return enqueue(queue, track, from.bytes == 0 ? 0 : 1, "copy", [&](Command command) {
      return clEnqueueCopyBuffer(command.queue, whole(from), whole(to), from.offset, to.offset,
                                 from.bytes, command.count, command.waits, command.event);
    });
  }

  EventPtr fill(std::size_t queue, Extent to, std::span<const std::byte> pattern,
                Track track) override {
    return enqueue(queue, track, divide_up(to.bytes, fill_step), "fill", [&](Command command) {
      const std::size_t done = command.index * fill_step;
      return clEnqueueFillBuffer(command.queue, whole(to), pattern.data(), pattern.size(),
                                 to.offset + done, std::min(fill_step, to.bytes - done),
                                 command.count, command.waits, command.event);
    });
  }

  EventPtr launch(std::size_t queue, const Launch& launch, Track track) override {
    const auto& kernel = *static_cast<const Kernel*>(launch.kernel);
    const LaunchPlan& plan = kernel.plan(info(), launch);
    kernel.bind(context_, launch.arguments, ++launches_);
    return enqueue(queue, track, plan.count, kernel.signature.name.c_str(), [&](Command command) {
      const LaunchPlan::Part& part = plan.parts[command.index];
      std::array<std::size_t, 3> offset = part.offset;
      offset.at(launch.range.dimensions - 1) += launch.first;
      return clEnqueueNDRangeKernel(
          command.queue, kernel.get(), plan.dimensions,
          command.index == 0 && launch.first == 0 ? nullptr : offset.data(), part.extent.data(),
          plan.group[0] == 0 ? nullptr : plan.group.data(), command.count, command.waits,
          command.event);
    });
  }

  EventPtr call(std::size_t queue, const NativeLaunch& launch, Track track) override {
    ++launches_;
    slots_.clear();
    for (const LaunchArgument& argument : launch.arguments) {
      const Extent& extent = argument.extent;
      void* data = const_cast<void*>(argument.value);
      if (argument.kind == LaunchArgument::Kind::buffer) {
        const bool empty = extent.memory == nullptr || extent.bytes == 0;
        data = empty ? nullptr : Memory::of(extent).part(context_, extent, launches_).buffer();
      }
      slots_.push_back({data, extent.bytes});
    }
    Queue& target = queues_[queue];
    OpenClContext native{target.handle(), context_.context(), context_.device(),
                         launch.range,    storage_,           target.storage};
    // A marker before the call holds the waits and the start time, and one after it the end.
    return enqueue(queue, track, 2, "opencl_call", [&](Command command) {
      if (command.index == 1) {
        launch.invoke(launch.function, {{.end = launch.range.extent}, slots_.data(), &native});
      }
      return mark(command);
    });
  }

  EventPtr record(std::size_t queue) override {
    return enqueue(queue, Track::end, 1, "a marker", mark);
  }

  void wait(std::size_t queue, const Event& event) override {
    queues_[queue].waits.push_back(static_cast<const QueueEvent&>(event).last);
  }

  void flush(std::size_t queue) override {
    if (const cl_int status = queues_[queue].handle.flush(); status != CL_SUCCESS) {
      fail(status, "flush a queue");
    }
  }

  bool poll(const Event& event) override {
    const auto& polled = static_cast<const QueueEvent&>(event);
    cl_int state = CL_QUEUED;
    const cl_int status = polled.last.getInfo(CL_EVENT_COMMAND_EXECUTION_STATUS, &state);
    if (status != CL_SUCCESS || state < 0) {
      lose(status != CL_SUCCESS ? status : state);
    }
    if (state == CL_COMPLETE) {
      // Only a wait, which returns at once here, promises that the host sees what was written.
      if (const cl_int waited = polled.last.wait(); waited != CL_SUCCESS) {
        lose(waited);
      }
      return true;
    }
    if (const std::int64_t time = now(); time > polled.suspicious) {
      if (polled.suspicious != 0) {
        check_alive();
      }
      polled.suspicious = time + patience_ns;
    }
    return false;
  }

  Interval interval(const Event& event) override {
    return static_cast<const QueueEvent&>(event).interval();
  }

 private:
  static cl_mem whole(const Extent& extent) { return Memory::of(extent).whole().buffer(); }

  static cl_int mark(Command command) {
    return command.count == 0 && command.event == nullptr
               ? CL_SUCCESS
               : clEnqueueMarkerWithWaitList(command.queue, command.count, command.waits,
                                             command.event);
  }

  /// Calls `issue` for each of an operation's commands. An operation without any is a marker.
  template <class Issue>
  EventPtr enqueue(std::size_t index, Track track, std::size_t commands, const char* name,
                   Issue issue) {
    Queue& queue = queues_[index];
    std::unique_ptr<QueueEvent> event;
    if (track != Track::none) {
      event = std::make_unique<QueueEvent>();
      event->enqueued = track == Track::timed ? now() : 0;
    }
    for (std::size_t i = 0; i < std::max<std::size_t>(commands, 1); ++i) {
      const Command command = queue.command(i, event.get(), i + 1 >= commands);
      if (const cl_int status = commands == 0 ? mark(command) : issue(command);
          status != CL_SUCCESS) {
        fail(status, std::string("enqueue ") + name);
      }
      queue.waits.clear();
    }
    return event;
  }

  [[nodiscard]] cl::CommandQueue make_queue(cl_command_queue_properties properties) const {
    return context_.make<cl::CommandQueue>("create a queue", context_.context, context_.device,
                                           properties);
  }

  cl::Buffer make_buffer(cl_mem_flags flags, std::size_t bytes) {
    if (bytes > info().max_allocation) {
      throw too_large(bytes, text("allows ", info().max_allocation, " at once"));
    }
    cl_int status = CL_SUCCESS;
    cl::Buffer buffer(context_.context, flags, bytes, nullptr, &status);
    if (status != CL_SUCCESS) {
      fail_to_allocate(status, bytes);
    }
    return buffer;
  }

  /// Makes a GPU's driver take the memory now and not at the first use. On a CPU device the write
  /// would wait behind running kernels, and prove nothing.
  [[nodiscard]] cl_int touch(const cl::Buffer& buffer) const {
    const std::byte zero{};
    return info().type == DeviceType::cpu
               ? CL_SUCCESS
               : service_.enqueueWriteBuffer(buffer, CL_TRUE, 0, 1, &zero);
  }

  [[nodiscard]] Error too_large(std::size_t bytes, const std::string& limit) const {
    return {ErrorCode::out_of_memory,
            text("cannot allocate ", bytes, " bytes: ", info().id, " ", limit)};
  }

  [[noreturn]] void lose(cl_int status) {
    loss_ = status;
    throw Error(ErrorCode::device_lost, device_text(info()) + " faulted with " +
                                            describe_status(status) +
                                            "; a kernel may have reached outside its buffers");
  }

  /// The same codes mean a bad request and a dead context; only trying something else tells.
  void check_alive() {
    cl_int status = loss_;
    if (status == CL_SUCCESS && canary_() != nullptr) {
      status = touch(canary_);
    }
    if (status != CL_SUCCESS && status != CL_MEM_OBJECT_ALLOCATION_FAILURE &&
        status != CL_OUT_OF_HOST_MEMORY) {
      lose(status);
    }
  }

  [[noreturn]] void fail(cl_int status, const std::string& action) {
    check_alive();
    throw context_.failure(status, action);
  }

  [[noreturn]] void fail_to_allocate(cl_int status, std::size_t bytes) {
    check_alive();
    throw too_large(bytes, "reports " + describe_status(status));
  }

  const FindDevice find_;
  Context context_;
  std::size_t alignment_ = 1;
  Account allocated_ = std::make_shared<std::atomic<std::size_t>>(0);
  std::atomic<cl_int> loss_ = CL_SUCCESS;
  cl::CommandQueue service_;  ///< for blocking calls from any thread
  std::mutex mapping_;        ///< Oclgrind cannot allocate pinned memory on two threads at once
  cl::Buffer canary_;

  // Used by the thread that drives the queues.
  std::vector<Queue> queues_;
  DeviceStorage storage_;
  std::vector<Slot> slots_;
  std::uint64_t launches_ = 0;
};

}  // namespace

std::unique_ptr<Device> make_device(FindDevice find, DeviceInfo info) {
  return std::make_unique<OpenClDevice>(std::move(find), std::move(info));
}

}  // namespace ceria::detail::opencl
