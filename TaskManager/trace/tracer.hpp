#pragma once

#include "TaskManager/trace/timeline.hpp"

#include <atomic>
#include <filesystem>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

namespace ceria::detail::trace {

/// Collects one manager's timeline, each thread in a log of its own, until the room is used up.
class Tracer {
 public:
  /// Throws if the file cannot be written. `room` counts slices, relations and names, in bytes.
  Tracer(const std::filesystem::path& path, std::size_t workers, std::size_t room);
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;
  ~Tracer();

  void name_group(std::uint16_t group, std::string name);
  void name_row(Row row, std::string name);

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
  /// The end of the process calls it if nothing else has.
  void write() noexcept;

 private:
  struct Log;

  static void write_the_rest();
  Log& own_log();
  bool take_room(Log& log, std::size_t bytes);
  void name_thread_row(Row row);
  Timeline collect();

  const std::uint64_t serial_;
  std::atomic<bool> full_{false};
  std::atomic<bool> written_{false};
  std::atomic<std::int64_t> room_;
  std::atomic<std::uint64_t> next_number_{1'000'000'000'000};

  std::mutex writing_;  ///< guards `file_`; taken first
  std::unique_ptr<DraftFile> file_;
  const std::filesystem::path path_;

  std::mutex mutex_;  ///< guards all below; taken before a log's lock
  Timeline frame_;    ///< without slices and relations
  /// A new thread may have the id of one that has ended, and then takes over its row.
  std::map<std::pair<std::thread::id, std::uint16_t>, std::unique_ptr<Log>> logs_;
  std::map<std::uint16_t, std::uint16_t> rows_in_use_;
};

}  // namespace ceria::detail::trace
