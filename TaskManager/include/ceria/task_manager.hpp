#pragma once

#include <ceria/buffer.hpp>
#include <ceria/config.hpp>
#include <ceria/detail/public_call.hpp>
#include <ceria/device_info.hpp>
#include <ceria/export.hpp>
#include <ceria/graph.hpp>
#include <ceria/kernel.hpp>
#include <ceria/stats.hpp>
#include <ceria/task_builder.hpp>

#include <cstddef>
#include <filesystem>
#include <memory>
#include <ranges>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace ceria {

/// What an allocated buffer is for, which decides whether its host memory is pinned.
enum class Usage {
  shared,   ///< it crosses between host and devices: pinned where that pays
  scratch,  ///< it mostly stays on one side: never pinned; huge host pages, taken on first touch
};

namespace detail {
/// Contiguous memory that outlives the expression that names it.
template <class R>
concept Wrappable = std::ranges::contiguous_range<R> && std::ranges::sized_range<R> &&
    std::ranges::borrowed_range<R> && std::is_trivially_copyable_v<std::ranges::range_value_t<R>>;

template <class R>
using ElementOf = std::remove_reference_t<std::ranges::range_reference_t<R>>;

/// What a manager's destructor does first. It reports no failure.
CERIA_API void finish_tasks(Core& core) noexcept;
}  // namespace detail

/// Runs tasks on CPU workers and devices, with the result they would give one after another.
/// Any thread may submit. The destructor finishes the work and brings the data home. A failure that
/// the program has not heard of by then, and that no handle can report, calls `std::terminate`.
class CERIA_API TaskManager {
 public:
  TaskManager();
  explicit TaskManager(const Config& config);
  TaskManager(const TaskManager&) = delete;
  TaskManager& operator=(const TaskManager&) = delete;
  ~TaskManager();

  /// Compiles `entry` in a `.cl` or `.cu` file for the devices in use, or loads it from the cache.
  Kernel register_task(const std::filesystem::path& file, std::string_view entry,
                       const KernelOptions& options = {});

  /// Makes a kernel that has a CPU implementation (or a native call) only.
  template <detail::HasSignature Callable>
  Kernel register_task(std::string_view name, Callable callable) {
    return register_task(name, detail::public_call([&] {
                           return detail::make_implementation(std::move(callable));
                         }));
  }
  Kernel register_task(std::string_view name, detail::HostImplementation implementation);

  /// Registers several kernels, compiling their files in parallel.
  std::vector<Kernel> register_tasks(const std::vector<KernelFile>& files);

  Kernel register_source(std::string_view text, std::string_view entry,
                         const KernelOptions& options = {});

  /// The kernel last registered under `name`. Throws if there is none.
  [[nodiscard]] Kernel find_task(std::string_view name) const;

  /// Takes the program's own memory, which must live until it is handed back: by `wait`, by
  /// `Buffer::release`, or once its handles are gone and its tasks have ended.
  template <detail::Wrappable Memory>
  Buffer<detail::ElementOf<Memory>> wrap(Memory&& memory) {
    return lend(memory, detail::HandBack::when_unwinding);
  }

  /// Like `wrap`, but the handle's destructor releases the memory.
  template <detail::Wrappable Memory>
  [[nodiscard]] Buffer<detail::ElementOf<Memory>> borrow(Memory&& memory) {
    return lend(memory, detail::HandBack::always);
  }

  /// Zeroed memory that lives as long as its handles and tasks.
  template <class T>
  requires std::is_trivially_copyable_v<T> Buffer<T> allocate(Size count,
                                                              Usage usage = Usage::shared) {
    return detail::BufferAccess::make<T>(allocate_bytes(count, sizeof(T), alignof(T), usage),
                                         count);
  }

  /// A task that sets every element, on the processor where the buffer lies.
  template <class T>
  Task fill(const Buffer<T>& buffer, const std::type_identity_t<T>& value) {
    return overwrite(detail::erase(discard(buffer)), detail::erase(value));
  }

  /// A task that copies every element, on the processor where the data lies. The buffers must
  /// have the same size, and must not overlap.
  template <class From, class To>
  requires std::is_same_v<std::remove_const_t<From>, To> Task copy(const Buffer<From>& from,
                                                                   const Buffer<To>& to) {
    return overwrite(detail::erase(discard(to)), detail::erase(in(from)));
  }

  /// Starts a task with options. `body` is a `Kernel`, a callable or a native call.
  template <class Body>
  [[nodiscard]] TaskBuilder<Body> create_task(Body body) {
    return TaskBuilder<Body>(*core_, std::move(body));
  }

  /// Submits one call of `body`.
  template <class Body, class... Arguments>
  Task spawn(Body&& body, Arguments&&... arguments) {
    return detail::submit_body<false>(*core_, nullptr, {}, std::forward<Body>(body),
                                      std::forward<Arguments>(arguments)...);
  }

  /// Submits a call that may block, to run off the compute workers.
  template <class Body, class... Arguments>
  Task spawn_io(Body&& body, Arguments&&... arguments) {
    const detail::TaskOptions options{.target = Target::io};
    return detail::submit_body<false>(*core_, &options, {}, std::forward<Body>(body),
                                      std::forward<Arguments>(arguments)...);
  }

  /// Submits a loop over `range`. A callable takes a `Block` before its arguments.
  template <class Body, class... Arguments>
  Task iterate(Body&& body, Range range, Arguments&&... arguments) {
    return detail::submit_body<true>(*core_, nullptr, {&range}, std::forward<Body>(body),
                                     std::forward<Arguments>(arguments)...);
  }
  template <class Body, class T, class... Arguments>
  Task iterate(Body&& body, const UpTo<T>& range, Arguments&&... arguments) {
    const detail::Argument count = detail::erase_late(range.count, detail::Late::count);
    return detail::submit_body<true>(*core_, nullptr, {&range.capacity, &count},
                                     std::forward<Body>(body),
                                     std::forward<Arguments>(arguments)...);
  }

  /// Captures the tasks that `body` submits from this thread, and runs none of them.
  template <class Body>
  [[nodiscard]] Graph record(Body body) {
    return record_call([](void* function) { (*static_cast<Body*>(function))(); }, &body);
  }

  /// Waits for the tasks submitted so far and their children, hands wrapped memory back, and
  /// then rethrows the first failure not yet reported.
  void wait();

  [[nodiscard]] const std::vector<DeviceInfo>& devices() const;
  [[nodiscard]] std::size_t cpu_workers() const;

  /// The bytes that tasks may hold at once on one of `devices()`.
  [[nodiscard]] std::size_t device_memory(const DeviceInfo& device) const;

  [[nodiscard]] Stats stats() const;

  /// One line for each unfinished task, saying what it waits for.
  [[nodiscard]] std::string describe_pending() const;

  /// For the library's own use.
  explicit TaskManager(std::shared_ptr<detail::Core> core);
  [[nodiscard]] detail::Core& core() const { return *core_; }

 private:
  template <class Memory>
  Buffer<detail::ElementOf<Memory&>> lend(Memory& memory, detail::HandBack when) {
    using Element = detail::ElementOf<Memory&>;
    const std::size_t count = std::ranges::size(memory);
    return detail::BufferAccess::make<Element>(
        wrap_bytes(std::ranges::data(memory), count * sizeof(Element)), count, when);
  }

  detail::Memory wrap_bytes(const void* data, std::size_t bytes);
  detail::Memory allocate_bytes(std::size_t count, std::size_t size, std::size_t alignment,
                                Usage usage);
  Task overwrite(const detail::Argument& buffer, const detail::Argument& source);
  Graph record_call(void (*call)(void*), void* function);

  std::shared_ptr<detail::Core> core_;
};

}  // namespace ceria
