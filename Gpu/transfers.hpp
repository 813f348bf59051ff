#pragma once

#include "Gpu/device_context.hpp"
#include "TaskManager/base/persist.hpp"

#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <vector>

namespace ceria::detail {

/// Moves data between the host and one device: pinned memory directly, and ordinary memory in
/// chunks through pinned stage buffers, which the two directions share. Only its thread calls.
class Transfers {
 public:
  /// Takes the failure, or null.
  using Done = std::function<void(const FailurePtr&)>;

  explicit Transfers(DeviceContext& context);

  /// Makes `span` of the block hold the host's bytes. The block's `unsent` counts it until it is
  /// enqueued; if it fails, the block has one more fault.
  void upload(DeviceBlock& block, Span span, Storage& storage);

  void download(const TransferPtr& transfer);
  /// Downloads all of a block that the directory does not know.
  void download(DeviceBlock& block, std::byte* target, Done done);

  /// Returns whether anything moved on.
  bool advance();
  [[nodiscard]] bool idle() const {
    return up_.jobs.empty() && down_.jobs.empty() && up_.direct.empty() && down_.direct.empty();
  }

  /// Fails all that is under way; the device is lost.
  void abandon(const FailurePtr& failure);

 private:
  struct Job {
    DeviceBlock* block = nullptr;
    Span span;  ///< of the block
    std::byte* host = nullptr;
    std::shared_ptr<Pinnable> pinned;  ///< null if it is staged
    TransferPtr transfer;              ///< of a download that the directory asked for
    Done done;
    std::size_t started = 0;  ///< bytes
    std::size_t chunks = 0;   ///< in stages now
    FailurePtr failure{};
    bool retried = false;
  };

  struct Stage {
    std::unique_ptr<PinnedMemory> memory;
    Copier::Copy copy;
    Job* job = nullptr;
    std::size_t offset = 0;  ///< within the job
    std::size_t bytes = 0;
    QueuePosition position;
  };

  /// A copy straight to or from pinned memory.
  struct Direct {
    QueuePosition position;
    Done done;
    std::shared_ptr<Pinnable> pinned;  ///< let go before `done`, which may hand the memory back
  };

  /// A stage goes from `free_` through `first` and `second`: for an upload the host's copy and then
  /// the device's, for a download the other way round.
  struct Direction {
    std::list<Job> jobs;
    Sure<std::deque, Stage*> first;
    Sure<std::deque, Stage*> second;
    Sure<std::list, Direct> direct;
    std::uint64_t operations = 0;

    [[nodiscard]] std::size_t stages() const { return first.size() + second.size(); }
  };

  /// Null if `span` must be staged.
  std::shared_ptr<Pinnable> find_pinned(Storage& storage, Span span);
  void pin(Pinnable& memory);
  [[nodiscard]] std::size_t choose_queue(bool up, const DeviceBlock& block, Span span) const;
  [[nodiscard]] bool reached(QueuePosition position) const {
    return context_.queues.reached(position.queue, position.number);
  }
  QueuePosition enqueue(bool up, DeviceBlock& block, Span span, std::byte* host);
  void add_stages(const Direction& direction);
  Stage* take_stage(Direction& direction, Job& job);
  void start_copy(Stage& stage, bool up);
  bool start_uploads();
  bool send_stages();
  bool start_downloads();
  bool receive_stages();
  bool finish_jobs(Direction& direction);
  bool finish_direct(Direction& direction);
  void measure_copying(const Copier::Copy& copy);

  DeviceContext& context_;
  const std::size_t chunk_bytes_;
  Sure<std::deque, Stage> stages_;
  Sure<std::vector, Stage*> free_;
  Direction up_;
  Direction down_;
};

}  // namespace ceria::detail
