#pragma once

#include "TaskManager/coherence/replica.hpp"
#include "TaskManager/cost/link.hpp"
#include "TaskManager/device/device_job.hpp"
#include "TaskManager/kernel/program.hpp"

#include <ceria/device_info.hpp>
#include <ceria/stats.hpp>

#include <atomic>
#include <cstddef>
#include <memory>

namespace ceria::detail {

enum class Builder : bool { driver, ceria };

/// One device with its scheduler, as the rest of the library sees it. Any thread may call.
class Accelerator : public MemorySpace {
 public:
  explicit Accelerator(std::size_t position) : index(position) {}
  Accelerator(const Accelerator&) = delete;
  Accelerator& operator=(const Accelerator&) = delete;
  virtual ~Accelerator() = default;

  [[nodiscard]] virtual const DeviceInfo& info() const = 0;
  [[nodiscard]] virtual DeviceStats stats() const = 0;

  /// Whether Ceria's own compiler makes code for it, of both languages.
  [[nodiscard]] virtual bool runs_own_code() const = 0;

  /// Opens the API if that has not happened yet. All calls below need an open device.
  virtual void open() = 0;
  [[nodiscard]] virtual bool is_open() const = 0;

  /// The bytes that tasks may hold at once.
  [[nodiscard]] virtual std::size_t capacity() const = 0;
  /// What the offset of a kernel's argument within a replica must be a multiple of.
  [[nodiscard]] virtual std::size_t alignment() const = 0;

  /// Compiles in the calling thread, or finds the program in the cache.
  virtual std::shared_ptr<const Program> build(const BuildRequest& request, Builder builder) = 0;

  /// Takes a job whose predecessors are all enqueued or done. If it throws, it has not.
  virtual void submit(DeviceJob& job) = 0;

  /// Host memory that this device copies directly. Null if there is none to be had.
  virtual std::shared_ptr<std::byte> allocate_pinned(std::size_t bytes) = 0;

  /// A replica of `shadow` in the program's own device memory; null if that is elsewhere.
  virtual std::shared_ptr<Replica> adopt(const void* pointer, Span shadow) = 0;
  /// The same in new memory, which the replica owns, and the address of that. CUDA devices only.
  virtual std::pair<std::shared_ptr<Replica>, void*> allocate_foreign(Span shadow) = 0;
  /// Marks the present end of the program's own stream, for a `touch` to wait for.
  virtual std::shared_ptr<void> mark_stream(void* stream) = 0;

  /// Joins the thread and gives back the driver's resources. No work is left.
  virtual void stop() = 0;

  const std::size_t index;
  Accelerator* twin = nullptr;  ///< the same card under another driver
  std::atomic<bool> lost{false};
  std::atomic<std::int64_t> backlog{0};  ///< expected nanoseconds of the work placed here
  Link link;
};

}  // namespace ceria::detail
