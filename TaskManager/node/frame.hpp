#pragma once

#include "TaskManager/base/clock.hpp"
#include "TaskManager/base/device_thread.hpp"
#include "TaskManager/base/persist.hpp"
#include "TaskManager/node/node.hpp"

#include <ceria/detail/call.hpp>

namespace ceria::detail {

class Recording;

/// What the calling thread is in the middle of: a task, or `TaskManager::record`. Frames nest, and
/// may belong to several managers.
class Frame {
 public:
  Frame(Context& owner, Recording& target) : Frame(owner) { recording_ = &target; }
  Frame(const Frame&) = delete;
  Frame& operator=(const Frame&) = delete;
  ~Frame() { innermost_ = outer; }

  static const Frame* innermost() { return innermost_; }
  /// Whether this is a thread of the program's, with nothing under way that others may wait for.
  static bool is_outsider() { return innermost_ == nullptr && device_thread_of == nullptr; }

  /// The innermost task's frame: of this manager, or for null of any.
  static const Frame* of_task(const Context* manager) {
    const Frame* frame = innermost_;
    while (frame != nullptr &&
           (!frame->is_task() || (manager != nullptr && &frame->context != manager))) {
      frame = frame->outer;
    }
    return frame;
  }
  static Node* running(const Context* manager) {
    const Frame* frame = of_task(manager);
    return frame != nullptr ? &frame->node() : nullptr;
  }
  static Recording* recording(const Context& manager) {
    const Frame* frame = innermost_;
    while (frame != nullptr && (frame->is_task() || &frame->context != &manager)) {
      frame = frame->outer;
    }
    return frame != nullptr ? frame->recording_ : nullptr;
  }

  [[nodiscard]] bool is_task() const { return recording_ == nullptr; }
  /// A replay's plain task gets its node only when somebody asks for it here.
  [[nodiscard]] Node& node() const { return *(node_ != nullptr ? node_ : node_ = make_(source_)); }
  [[nodiscard]] bool has_node() const { return node_ != nullptr; }

  Context& context;
  const Frame* const outer;
  const int depth;

 private:
  friend class TaskFrame;

  explicit Frame(Context& owner)
      : context(owner), outer(innermost_), depth(outer != nullptr ? outer->depth + 1 : 0) {
    innermost_ = this;
  }

  CERIA_OWN_TLS static constinit inline thread_local const Frame* innermost_ = nullptr;

  Recording* recording_ = nullptr;
  mutable Node* node_ = nullptr;
  Node* (*make_)(void* source) = nullptr;
  void* source_ = nullptr;
};

/// Surrounds any of the program's own code that runs on behalf of a task.
class TaskFrame : public Frame {
 public:
  explicit TaskFrame(Node& task) : Frame(task.context), mode_(task.float_mode) { node_ = &task; }
  TaskFrame(Context& owner, FloatMode mode, Node* (*make)(void* source), void* source)
      : Frame(owner), mode_(mode) {
    make_ = make;
    source_ = source;
  }

  /// The one way in which a CPU body is called. An exception becomes the task's failure, or that
  /// of the `piece` of it.
  void call(Invoke invoke, void* function, const Call& arguments,
            Node* piece = nullptr) const noexcept {
    try {
      invoke(function, arguments);
    } catch (...) {
      Node& failed = piece != nullptr ? *piece : persist([&]() -> Node& { return node(); });
      failed.fail(make_failure(std::current_exception()));
    }
  }

 private:
  const FloatScope mode_;
};

/// Puts the time for which it lives into the calling thread's row, if there is a trace.
class TracedCall {
 public:
  /// The node must not end meanwhile. Null means that there is no trace.
  explicit TracedCall(const Node* node)
      : node_(node != nullptr && node->context.tracer ? node : nullptr),
        begin_(node_ != nullptr ? now() : 0) {}
  TracedCall(const TracedCall&) = delete;
  TracedCall& operator=(const TracedCall&) = delete;
  ~TracedCall() {
    if (node_ != nullptr) [[unlikely]] {
      trace::Tracer& tracer = *node_->context.tracer;
      persist([&, end = now()] {
        tracer.add_here({begin_, end, tracer.keep(node_->label()), node_->trace_number()});
      });
    }
  }

 private:
  const Node* const node_;
  const std::int64_t begin_;
};

}  // namespace ceria::detail
