#pragma once

#include "TaskManager/facts/fault.hpp"
#include "TaskManager/kernel/compiled_kernel.hpp"

#include <ceria/detail/call.hpp>
#include <ceria/device_info.hpp>
#include <ceria/range.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>

namespace ceria::detail {

/// Something that a driver owns. Its destructor gives it back, from any thread and also after the
/// device was lost. The caller destroys memory and graphs only when no queued work uses them.
struct Resource {
  Resource() = default;
  Resource(const Resource&) = delete;
  Resource& operator=(const Resource&) = delete;
  virtual ~Resource() = default;
};

struct DeviceMemory : Resource {};
struct DeviceGraph : Resource {};

/// Host memory that copies reach without blocking. It may outlive its device.
struct PinnedMemory : Resource {
  std::byte* data = nullptr;
};

/// A point in a queue. It may be destroyed before it is reached, but not after its device.
struct Event : Resource {};
using EventPtr = std::unique_ptr<Event>;

/// Whether an operation returns an event for its end, and whether that event is timed.
enum class Track : std::uint8_t { none, end, timed };

/// When a timed operation ran, in nanoseconds of the host's `steady_clock`.
struct Interval {
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

/// Bytes of device memory.
struct Extent {
  DeviceMemory* memory = nullptr;  ///< null for an empty buffer
  std::size_t offset = 0;
  std::size_t bytes = 0;
};

struct LaunchArgument {
  enum class Kind : std::uint8_t { buffer, value, local };

  Kind kind = Kind::value;
  Extent extent;                ///< a buffer's place; `bytes` is also set for the other kinds
  const void* value = nullptr;  ///< in the parameter's own type; read before the call returns
  bool whole = false;           ///< no other argument uses another part of the same memory
  /// For a kernel of Ceria's own compiler: how many bytes its pointer lies before the extent.
  std::size_t before = 0;
  bool is_written = false;  ///< a buffer that the task may change
};

/// Sets `whole` for each of a launch's arguments.
inline void find_whole_buffers(std::span<LaunchArgument> arguments) {
  for (LaunchArgument& argument : arguments) {
    const Extent& own = argument.extent;
    argument.whole =
        own.memory != nullptr && std::ranges::none_of(arguments, [&](const LaunchArgument& other) {
          return other.extent.memory == own.memory &&
                 (other.extent.offset != own.offset || other.extent.bytes != own.bytes);
        });
  }
}

/// Where launches leave word of a fault, or of a loop's end.
struct Alarm {
  Extent flags;                  ///< `FaultFlags`
  FaultFlags* report = nullptr;  ///< their copy, in pinned memory
};

/// A kernel over a range that is not empty. The arguments have been checked. On CUDA a `local`
/// argument matches no parameter: their sum is the dynamic shared memory.
struct Launch {
  const DeviceKernel* kernel = nullptr;
  Range range;
  std::optional<Range> group;  ///< unset: the kernel's required size, or else the device's choice
  std::span<const LaunchArgument> arguments;
  std::size_t first = 0;  ///< the id at which the last dimension starts

  // For a kernel of Ceria's own compiler.
  std::size_t whole = 0;  ///< the size of the last dimension as it sees it; 0 for that of `range`
  Alarm alarm{};
  std::uint32_t number = 0;      ///< among the launches with that alarm, from 1; 0 without one
  std::uint64_t exact_sums = 0;  ///< a bit for each parameter that has the words of such
  Extent count{};                ///< of `up_to`, for a form that reads it
  Extent gate{};                 ///< `FaultFlags`, for a gated form; it may be empty
  bool follows_test = false;     ///< the launch before it may have closed that gate
  Extent loop_flag{};            ///< if it begins a round: closes the gate when this is 0
};

/// A `cuda_call` or `opencl_call`. The device gives `invoke` its context, and one slot for each
/// argument: a buffer's native handle, or the value. Exceptions pass through.
struct NativeLaunch {
  Invoke invoke = nullptr;
  void* function = nullptr;
  Range range;
  std::span<const LaunchArgument> arguments;
};

/// One device under one API. Failures are `Error`s: `out_of_memory`, `device_lost` once the device
/// is unusable, `compile_failed`, `unsupported` for source that needs what the device lacks, or
/// else `device_error`. An operation that throws has left its target unchanged.
///
/// Queues run in order, and independently of each other. One thread makes all calls that take a
/// queue or an event; the others may come from any thread at any time after `open`. The destructor
/// waits for what was flushed.
class Device : public ProgramCompiler {
 public:
  /// Available before `open`.
  [[nodiscard]] virtual const DeviceInfo& info() const = 0;

  /// Makes the context and `queues` queues. Called once.
  virtual void open(std::size_t queues) = 0;

  /// What a kernel argument's offset must be a multiple of. Copies and fills take any offset.
  [[nodiscard]] virtual std::size_t alignment() const = 0;
  [[nodiscard]] virtual std::size_t free_memory() = 0;

  /// At least one byte. Lack of memory is reported here, not at the first use.
  virtual std::unique_ptr<DeviceMemory> allocate(std::size_t bytes) = 0;
  virtual std::unique_ptr<PinnedMemory> allocate_pinned(std::size_t bytes) = 0;
  /// The same for memory that the program never sees, and so a child of `fork` need not have.
  virtual std::unique_ptr<PinnedMemory> allocate_stage(std::size_t bytes) {
    return allocate_pinned(bytes);
  }

  /// The host side of a transfer is pinned, and is in use until the operation ends.
  virtual EventPtr upload(std::size_t queue, Extent to, const std::byte* from, Track track) = 0;
  virtual EventPtr download(std::size_t queue, std::byte* to, Extent from, Track track) = 0;
  virtual EventPtr copy(std::size_t queue, Extent to, Extent from, Track track) = 0;
  /// `pattern` has 1, 2, 4 or 8 bytes, and divides the offset and the size.
  virtual EventPtr fill(std::size_t queue, Extent to, std::span<const std::byte> pattern,
                        Track track) = 0;
  virtual EventPtr launch(std::size_t queue, const Launch& launch, Track track) = 0;
  virtual EventPtr call(std::size_t queue, const NativeLaunch& launch, Track track) = 0;

  /// An event for the end of all that is now in the queue.
  virtual EventPtr record(std::size_t queue) = 0;
  /// Makes the queue's later operations wait for an event of another queue, which was flushed.
  virtual void wait(std::size_t queue, const Event& event) = 0;
  virtual void flush(std::size_t queue) = 0;
  /// Whether a flushed event was reached. Throws `device_lost` if the work before it failed.
  virtual bool poll(const Event& event) = 0;
  /// For a timed event that was reached.
  virtual Interval interval(const Event& event) = 0;

  /// Optional: what lets it run the code of Ceria's own compiler.
  virtual PtxTarget* ptx_target() { return nullptr; }

  /// Optional: pins the program's memory in place. Null if the device cannot. A pin that is there
  /// already serves only if the caller `keeps` that, since nobody else need.
  virtual std::unique_ptr<PinnedMemory> pin(std::byte* /*data*/, std::size_t /*bytes*/,
                                            bool /*keeps*/) {
    return nullptr;
  }

  /// Optional: refers to the program's own device memory. Null if it is not on this device.
  virtual std::unique_ptr<DeviceMemory> adopt(const void* /*pointer*/, std::size_t /*bytes*/) {
    return nullptr;
  }
  /// With `adopt`: where an allocation starts, for the program's own use.
  [[nodiscard]] virtual void* pointer_to(const DeviceMemory& /*memory*/) const { return nullptr; }
  /// With `adopt`, and from any thread: an event for the end of the program's own stream.
  virtual EventPtr record_foreign(void* /*stream*/) { return nullptr; }

  /// Optional, and for the queues' thread: the untracked launches, fills and copies that
  /// `operations` makes do not run, but become a graph that runs them in that order on any queue.
  /// It may update and return `previous`. Null, without a call, if there are no graphs.
  virtual std::unique_ptr<DeviceGraph> build_graph(const std::function<void()>& /*operations*/,
                                                   std::unique_ptr<DeviceGraph> /*previous*/) {
    return nullptr;
  }
  virtual EventPtr launch_graph(std::size_t /*queue*/, DeviceGraph& /*graph*/, Track /*track*/) {
    return nullptr;
  }
};

}  // namespace ceria::detail
