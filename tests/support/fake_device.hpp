#pragma once

#include "Gpu/device.hpp"
#include "TaskManager/base/settings.hpp"

#include <ceria/task_manager.hpp>

#include <array>
#include <cstring>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

/// A device in host memory, for testing the runtime without a GPU.
///
///     fake::Device device;
///     device.add_kernel("twice", {fake::buffer<int>("values")}, [](const fake::Call& call) {
///       for (int& value : call.buffer<int>(0).first(call.range[0])) { value *= 2; }
///     });
///     TaskManager manager = fake::make_manager({device});
///     Kernel twice = manager.register_source("// any text", "twice");
namespace ceria::fake {

/// A pointer parameter; `T` is const for one that is only read.
template <class T>
detail::Parameter buffer(std::string name = "") {
  return {detail::Parameter::Kind::buffer, std::move(name), "",
          detail::type_of<std::remove_const_t<T>>, std::is_const_v<T>};
}
template <class T>
detail::Parameter value(std::string name = "") {
  return {detail::Parameter::Kind::value, std::move(name), "", detail::type_of<T>};
}
/// Only an OpenCL device has such a parameter. A CUDA device leaves it out of the signature.
template <class T>
detail::Parameter local(std::string name = "") {
  return {detail::Parameter::Kind::local, std::move(name), "", detail::type_of<T>};
}

/// One launch, over its whole range. A kernel that throws faults the device.
struct Call {
  Range range;
  std::optional<Range> group;
  std::vector<std::span<std::byte>> arguments;
  std::size_t first = 0;  ///< of a piece that sees the whole problem
  /// For checked code of Ceria's compiler to call; empty for other code.
  std::function<void(detail::Fault)> report{};

  template <class T>
  [[nodiscard]] std::span<T> buffer(std::size_t index) const {
    const std::span<std::byte> bytes = arguments.at(index);
    return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
  }
  template <class T>
  [[nodiscard]] T value(std::size_t index) const {
    T result;
    std::memcpy(&result, arguments.at(index).data(), sizeof(T));
    return result;
  }
};
using Body = std::function<void(const Call&)>;

/// The calls that are counted and can be made to fail. `other` is what remains, except `poll`.
enum class Op { allocate, allocate_pinned, build, upload, download, copy, fill, launch, other };
inline constexpr std::size_t op_count = 9;

struct Options {
  Api api = Api::opencl;
  int index = 0;
  std::string uuid{};  ///< two devices of different APIs with one uuid are one card
  DeviceType type = DeviceType::gpu;
  std::size_t memory = std::size_t{1} << 30;
  std::size_t alignment = 128;
  std::uint64_t seed = 1;
  bool graphs = api == Api::cuda;
  bool pins_in_place = api == Api::cuda;
  /// It takes the PTX of Ceria's compiler, and runs the added kernel of the same name in its place.
  bool takes_ptx = false;
  std::function<void(DeviceInfo&)> describe{};  ///< changes what else it says of itself
};

struct Counts {
  std::array<std::size_t, op_count> calls{};
  std::size_t injected = 0;  ///< failures that were asked for and have happened
  std::size_t graph_builds = 0;
  std::size_t graph_launches = 0;
  std::size_t memory = 0;  ///< bytes now allocated
  std::size_t peak_memory = 0;
  std::size_t queued = 0;  ///< operations that have not run yet
  /// Resources that have not been destroyed.
  std::size_t allocations = 0, pinned = 0, events = 0, graphs = 0, kernels = 0;

  std::size_t operator[](Op op) const { return calls.at(static_cast<std::size_t>(op)); }
  [[nodiscard]] std::size_t all_calls() const;
  [[nodiscard]] std::size_t live() const {
    return allocations + pinned + events + graphs + kernels;
  }
};

/// Above 0 while the calling thread runs a fake device's queued work, or keeps its books.
inline constinit thread_local int driver_depth = 0;

class Machine;

/// The test's handle to a fake device; copies are the same device, and any thread may use one.
///
/// Operations run late, inside `poll`, in a seeded order that respects only the queues and their
/// waits. Fresh memory is poisoned. A breach of the contract in Gpu/device.hpp fails the running
/// test: unordered use of one allocation from two queues with a write, freeing what queued work may
/// still use, a transfer with unpinned memory, a bad extent, or an event that was not flushed.
class Device {
 public:
  static constexpr std::byte poison{0xDB};

  explicit Device(const Options& options = {});

  /// Every source compiles to the kernels added so far, or to those for its `file` if it has any.
  void add_kernel(std::string name, std::vector<detail::Parameter> parameters, Body body,
                  const std::string& file = "") const;
  void add_kernel(detail::Signature signature, Body body, const std::string& file = "") const;

  /// What the runtime sees. One may exist at a time.
  [[nodiscard]] std::unique_ptr<detail::Device> connect() const;

  /// Nothing runs between `hold` and `resume`.
  void hold() const;
  void resume() const;

  /// Makes the `nth` call of a kind from now fail, and `times` - 1 more after it. Counts from 1.
  void fail(Op op, std::size_t nth = 1, std::size_t times = 1) const;
  /// Loses the device at the `nth` call of any kind from now, or with 0 at once.
  void vanish(std::size_t nth = 0) const;

  [[nodiscard]] Counts counts() const;
  /// How many operations of a kind each queue was given.
  [[nodiscard]] std::vector<std::size_t> queue_use(Op op) const;
  /// Collects breaches of the contract, in place of failing the test. Returns those so far.
  [[nodiscard]] std::vector<std::string> take_breaches() const;

  /// Device memory and a stream of the program's own, as `wrap_cuda` takes them.
  [[nodiscard]] std::shared_ptr<std::byte> allocate_foreign(std::size_t bytes) const;
  [[nodiscard]] void* foreign_stream() const;
  /// Runs all that is queued on that stream.
  void finish_foreign_stream() const;
  /// Queues `work` on that stream, or on the one in a native call's context, whose buffers arrive
  /// as host pointers. The work must not use the device.
  static void enqueue(void* stream, std::function<void()> work);

 private:
  std::shared_ptr<Machine> machine_;
};

/// Two workers, the default stages and limits, and no cache on disk.
detail::Settings default_settings();

TaskManager make_manager(const std::vector<Device>& devices,
                         const detail::Settings& settings = default_settings());

}  // namespace ceria::fake
