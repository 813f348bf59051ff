#include "TaskManager/trace/tracer.hpp"

#include "TaskManager/base/clock.hpp"
#include "TaskManager/base/spin_lock.hpp"
#include "TaskManager/base/text.hpp"

#include <pthread.h>
#include <unistd.h>

#include <cstdio>
#include <deque>
#include <optional>
#include <unordered_set>

namespace ceria::detail::trace {
namespace {

constinit std::atomic<std::uint64_t> tracers_made{0};

std::uint16_t group_of_this_thread() {
  std::array<char, 16> name{};
  pthread_getname_np(pthread_self(), name.data(), name.size());
  return std::string_view(name.data()) == "ceria-io" ? io_group : workers_group;
}

}  // namespace

struct alignas(2 * cache_line) Tracer::Log {
  // Only its thread touches these.
  std::uint16_t group = workers_group;
  std::optional<Row> row;
  std::size_t room = 0;  ///< taken from the tracer's, and not yet used
  std::unordered_set<std::string> names;

  SpinLock lock;  ///< guards all below
  std::deque<Slice> slices;
  std::deque<Relation> relations;
  std::uint64_t dropped = 0;
};

Tracer::Tracer(const std::filesystem::path& path, std::size_t workers, std::size_t room)
    : serial_(++tracers_made),
      process_(getpid()),
      room_(static_cast<std::int64_t>(room)),
      file_(claim_trace_file(path)),
      path_(file_->path()) {
  frame_.origin = now();
  for (std::size_t index = 0; index < workers; ++index) {
    name_thread_row({workers_group, static_cast<std::uint16_t>(index)});
  }
}

Tracer::~Tracer() = default;

void Tracer::on_exit_ended() {
  if (process_ == getpid() && !written_) {
    write();
  }
}

void Tracer::name_row(Row row, std::string group_name, std::string name) {
  const std::lock_guard lock(mutex_);
  frame_.groups[row.group] = std::move(group_name);
  frame_.rows[row] = std::move(name);
}

void Tracer::name_thread_row(Row row) {
  const bool io = row.group == io_group;
  name_row(row, io ? "I/O" : "CPU", text(io ? "I/O thread " : "worker ", row.index));
}

Tracer::Log& Tracer::own_log() {
  static constinit thread_local std::uint64_t last_tracer = 0;
  static constinit thread_local Log* last_log = nullptr;
  if (last_tracer != serial_) {
    const std::uint16_t group = group_of_this_thread();
    const std::lock_guard lock(mutex_);
    // Threads that come after the room is gone only count, and share one log for that.
    const auto key = full() ? std::pair(std::thread::id(), workers_group)
                            : std::pair(std::this_thread::get_id(), group);
    if (!logs_.contains(key)) {
      logs_.emplace(key, std::make_unique<Log>()).first->second->group = group;
    }
    last_log = logs_.at(key).get();
    last_tracer = serial_;
  }
  return *last_log;
}

bool Tracer::take_room(Log& log, std::size_t bytes) {
  // Enough that threads seldom meet at the counter, and more than any one thing needs.
  constexpr std::int64_t portion = 8192;
  if (full()) {
    return false;
  }
  if (log.room < bytes) {
    if (room_.fetch_sub(portion, std::memory_order_relaxed) < portion) {
      full_ = true;  // for all threads, so that the timeline has one end and no holes
      return false;
    }
    log.room += portion;
  }
  log.room -= bytes;
  return true;
}

const std::string* Tracer::keep(std::string name) {
  constexpr std::size_t longest = 1024;
  constexpr std::size_t overhead = 96;
  if (full()) {
    return nullptr;
  }
  if (name.size() > longest) {
    name = name.substr(0, longest) + "...";
  }
  Log& log = own_log();
  if (const auto found = log.names.find(name); found != log.names.end()) {
    return &*found;
  }
  return take_room(log, name.size() + overhead) ? &*log.names.insert(std::move(name)).first
                                                : nullptr;
}

void Tracer::add(const Slice& slice) {
  Log& log = own_log();
  const bool fits = take_room(log, sizeof(slice));
  const std::lock_guard lock(log.lock);
  if (fits) {
    log.slices.push_back(slice);
  } else {
    ++log.dropped;
  }
}

void Tracer::add_here(Slice slice) {
  if (Log& log = own_log(); !full()) {
    if (!log.row) {
      log.row = Row{log.group, rows_in_use_[log.group == io_group ? 1 : 0]++};
      name_thread_row(*log.row);
    }
    slice.row = *log.row;
  }
  add(slice);
}

void Tracer::add(const Relation& relation) {
  if (Log& log = own_log(); take_room(log, sizeof(relation))) {
    const std::lock_guard lock(log.lock);
    log.relations.push_back(relation);
  }
}

Timeline Tracer::collect() {
  const std::lock_guard lock(mutex_);
  Timeline timeline = frame_;
  for (const auto& [thread, log] : logs_) {
    const std::lock_guard log_lock(log->lock);
    timeline.slices.insert(timeline.slices.end(), log->slices.begin(), log->slices.end());
    timeline.relations.insert(timeline.relations.end(), log->relations.begin(),
                              log->relations.end());
    timeline.dropped += log->dropped;
  }
  return timeline;
}

void Tracer::write() noexcept {
  const std::lock_guard lock(writing_);
  written_ = true;
  try {
    // A manager may be destroyed after the exit handler has written its trace.
    if (const auto file = file_ ? std::move(file_) : DraftFile::open(path_, "the trace")) {
      write_json(collect(), *file);
      file->commit();
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "ceria: %s\n", error.what());
  }
}

}  // namespace ceria::detail::trace
