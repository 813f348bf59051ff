#pragma once

#include "python/src/region.hpp"

#include <ceria/detail/interpreter.hpp>
#include <ceria/task.hpp>

#include <memory>
#include <unordered_map>
#include <vector>

/// What lends a task's arrays while it is submitted, and gets them back when it is waited for.
namespace ceria::python {

/// The C++ half of a `ceria.Task`.
class TaskHandle {
 public:
  TaskHandle(Task task, std::shared_ptr<Loans> loans, std::vector<std::weak_ptr<Memory>> arrays);

  [[nodiscard]] const Task& task() const { return task_; }
  void wait() const;
  [[nodiscard]] bool done() const;

 private:
  void bring_arrays_home() const;

  Task task_;
  std::shared_ptr<Loans> loans_;
  std::uint64_t serial_;
  std::vector<std::weak_ptr<Memory>> arrays_;  ///< that it was given bare
};

/// The memory of recorded tasks, each with whether one was given it as an array.
using RecordedMemory = std::unordered_map<std::shared_ptr<Memory>, bool>;

/// An open `record()` block. A thread's own form a stack, which only `finish` and `drop` change.
class Recording {
 public:
  static Recording& begin(Loans& loans);
  /// The calling thread's latest for this manager, or null.
  static Recording* of(const Loans& loans);
  /// The calling thread's latest of all, or null.
  static Recording* innermost();
  /// Ends that one.
  static std::pair<Graph, RecordedMemory> finish();
  static void drop();

  [[nodiscard]] const Loans& loans() const { return *loans_; }

  RecordedMemory memory;

 private:
  explicit Recording(Loans& loans);

  std::shared_ptr<Loans> loans_;
  std::optional<detail::Recorder> recorder_;
  Recording* outer_;
};

/// The memory of one call that submits. If that fails, the loans that it began end again.
class Submission {
 public:
  explicit Submission(Loans& loans) : loans_(loans), recording_(Recording::of(loans)) {}

  [[nodiscard]] bool is_recorded() const { return recording_ != nullptr; }

  /// The memory has its handle from now on.
  void use(const std::shared_ptr<Memory>& memory, bool is_array);
  void use(const Region& region) { use(region.memory, region.is_array); }

  /// Calls `submit`, which returns a `Task`, without the interpreter's lock.
  template <class Submit>
  TaskHandle run(Submit submit) {
    Task task;
    loans_.call([&] { task = submit(); });
    return finish(std::move(task));
  }

 private:
  TaskHandle finish(Task task);

  Loans& loans_;
  Recording* const recording_;
  std::vector<Memory::Use> uses_;
  std::vector<std::weak_ptr<Memory>> arrays_;
};

}  // namespace ceria::python
