#pragma once

#include <ceria/buffer.hpp>
#include <ceria/export.hpp>
#include <ceria/graph.hpp>

#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <vector>

/// For Ceria's own libraries: what the bindings of an interpreted language need.
namespace ceria::detail {

class Core;

/// While this lives, the calling thread calls `poll` before it waits or is held back, and at least
/// every `tuning::between_polls` meanwhile. It then holds no lock. An exception from `poll` leaves
/// the public call, and the tasks go on. A null `poll` hides an outer one.
class CERIA_API Interruptible {
 public:
  explicit Interruptible(const std::function<void()>* poll) noexcept;
  Interruptible(const Interruptible&) = delete;
  Interruptible& operator=(const Interruptible&) = delete;
  ~Interruptible();

  /// Calls this thread's `poll`. Returns whether it has one.
  static bool poll();

 private:
  const std::function<void()>* outer_;
};

/// `TaskManager::record` for a body that is no function: captures what the calling thread submits
/// while this lives. A thread destroys its own recorders, newest first, and before its task
/// returns.
class CERIA_API Recorder {
 public:
  explicit Recorder(Core& core);
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder();

  /// Stops capturing. It is called at most once.
  [[nodiscard]] Graph finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// A view for a block of the interpreter's. It lies on the heap, but counts as being on the stack
/// of the thread that opened it, so that a wait which it holds up throws `deadlock` at once.
class CERIA_API ThreadView {
 public:
  /// Like `Buffer::read` or `Buffer::write`.
  ThreadView(const Buffer<std::byte>& bytes, bool write);
  ThreadView(const ThreadView&) = delete;
  ThreadView& operator=(const ThreadView&) = delete;
  ~ThreadView();

 private:
  std::shared_ptr<Storage> storage_;
  Node* node_;
};

/// Makes the host's bytes current, as a view would, but reports no failure.
CERIA_API void bring_home(const Buffer<std::byte>& bytes);

/// Gives an allocated buffer a place on a CUDA device for good, and returns its address there. It
/// is like a buffer of `wrap_cuda` from then on: current there once it has been handed back. This
/// waits for the buffer's tasks. `all` is all of it, not empty, and no other thread uses it
/// meanwhile.
CERIA_API void* keep_on_device(const Buffer<std::byte>& all, const std::string& device);

/// `TaskManager::wait`, but it reports no failure of a task.
CERIA_API void await_tasks(Core& core);

/// Does the work of the manager's destructor, and returns the failures that nobody has heard,
/// earliest first. They count as heard from then on. One thread calls it at a time.
CERIA_API std::vector<std::exception_ptr> shut_down(Core& core);

/// Calls `call`, which uses the manager, unless `shut_down` has gone too far. That waits for it.
CERIA_API void call_while_open(Core& core, const std::function<void()>& call);

/// The most that tasks and views which have not ended do with some bytes.
enum class Pending : std::uint8_t { nothing, reads, writes };

/// Does not wait. Memory from `wrap_cuda` is handed back as a whole, and so is judged as a whole.
CERIA_API Pending pending_on(const Buffer<std::byte>& bytes);

}  // namespace ceria::detail
