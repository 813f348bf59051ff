#pragma once

#include "TaskManager/base/managers.hpp"
#include "TaskManager/trace/timeline.hpp"

#include <array>
#include <atomic>
#include <filesystem>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

namespace ceria::detail::trace {

/// Collects one manager's timeline, each thread in a log of its own, until the room is used up.
class Tracer final : public Resident {
 public:
  /// Throws if the file cannot be written. `room` counts slices, relations and names, in bytes.
  Tracer(const std::filesystem::path& path, std::size_t workers, std::size_t room);
  ~Tracer();

  void name_row(Row row, std::string group_name, std::string name);

  /// A copy of `name` that lasts as long as the tracer; null if there is no room.
  const std::string* keep(std::string name);
  void add(const Slice& slice);
  /// In the calling thread's row.
  void add_here(Slice slice);
  void add(const Relation& relation);

  /// The first of `count` numbers for tasks that have no place in the order.
  std::uint64_t take_numbers(std::uint64_t count) { return next_number_.fetch_add(count); }

  [[nodiscard]] bool full() const { return full_.load(std::memory_order_relaxed); }

  /// Writes all that has been recorded, also while more is. A failure goes to standard error.
  void write() noexcept;
  /// Writes the trace of a manager that is never destroyed, though not in a forked child.
  void on_exit_ended() override;

 private:
  struct Log;

  Log& own_log();
  bool take_room(Log& log, std::size_t bytes);
  void name_thread_row(Row row);
  Timeline collect();

  const std::uint64_t serial_;
  const pid_t process_;
  std::atomic<bool> full_{false};
  std::atomic<bool> written_{false};
  std::atomic<std::int64_t> room_;
  std::atomic<std::uint64_t> next_number_{1'000'000'000'000};
  std::array<std::atomic<std::uint16_t>, 2> rows_in_use_{};  ///< by workers, and by I/O threads

  std::mutex writing_;  ///< guards `file_`; taken first
  std::unique_ptr<DraftFile> file_;
  const std::filesystem::path path_;

  std::mutex mutex_;  ///< guards all below; taken before a log's lock
  Timeline frame_;    ///< without slices and relations
  /// A new thread may have the id of one that has ended, and then takes over its row.
  std::map<std::pair<std::thread::id, std::uint16_t>, std::unique_ptr<Log>> logs_;
};

}  // namespace ceria::detail::trace
