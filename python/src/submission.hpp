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

/// What tasks do with some memory.
struct MemoryUse {
  bool is_array = false;  ///< one was given it as an array
  bool is_written = false;
};
using RecordedMemory = std::unordered_map<std::shared_ptr<Memory>, MemoryUse>;

/// An open `record()` block. A thread's own form a stack, which only `finish` and `drop` change.
class Recording {
 public:
  static Recording& begin(Loans& loans);
  /// The calling thread's latest for this manager, or null.
  static Recording* of(const Loans& loans);
  /// The calling thread's latest of all, or null.
  static Recording* innermost();
  /// Ends that one.
  static Graph finish();
  static void drop();

  const std::shared_ptr<RecordedMemory> memory = std::make_shared<RecordedMemory>();
  const int callback_depth = Locked::depth();

 private:
  explicit Recording(Loans& loans);

  std::shared_ptr<Loans> loans_;
  std::optional<detail::Recorder> recorder_;
  Recording* outer_;
};

/// The memory of one call that submits. If that fails, the loans that it began end again.
class Submission {
 public:
  explicit Submission(Loans& loans);

  [[nodiscard]] bool is_recorded() const { return recorded_ != nullptr; }

  /// The memory has its handle from now on.
  void use(const std::shared_ptr<Memory>& memory, MemoryUse how);
  void use(const Region& region) { use(region.memory, {region.is_array, region.is_written}); }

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
  std::shared_ptr<RecordedMemory> recorded_;  ///< null outside a recording
  std::vector<Memory::Use> uses_;
  std::vector<std::weak_ptr<Memory>> arrays_;
};

}  // namespace ceria::python
