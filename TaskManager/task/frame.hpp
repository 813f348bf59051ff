#pragma once

#include <cstddef>

namespace ceria::detail {

class Core;
class Recording;
struct Node;

/// What the calling thread is in the middle of. Frames nest, and may belong to several managers.
class Frame {
 public:
  enum class Activity {
    task,       ///< running `node`
    recording,  ///< inside `TaskManager::record`
    device,     ///< a device's own thread, which must never wait
  };

  Frame(Activity what, const Core& owner, Node* running = nullptr, Recording* target = nullptr)
      : activity(what),
        core(&owner),
        node(running),
        recording(target),
        outer(innermost_),
        depth(outer != nullptr ? outer->depth + 1 : 0) {
    innermost_ = this;
  }
  Frame(const Frame&) = delete;
  Frame& operator=(const Frame&) = delete;
  ~Frame() { innermost_ = outer; }

  static const Frame* innermost() { return innermost_; }

  /// The innermost frame of this activity and manager; of any manager for a null `core`.
  static const Frame* find(Activity activity, const Core* core) {
    const Frame* frame = innermost_;
    while (frame != nullptr &&
           (frame->activity != activity || (core != nullptr && frame->core != core))) {
      frame = frame->outer;
    }
    return frame;
  }

  /// The task of `core` that the calling thread runs, if any.
  static Node* running(const Core* core) {
    const Frame* frame = find(Activity::task, core);
    return frame != nullptr ? frame->node : nullptr;
  }

  /// A small number that is steady for the calling thread.
  static std::size_t thread_number();

  /// The views that the calling thread has asked for and has not closed itself.
  static constinit inline thread_local std::size_t views = 0;

  const Activity activity;
  const Core* const core;
  Node* const node;
  Recording* const recording;
  const Frame* const outer;
  const int depth;
  mutable bool has_children = false;  ///< or a `Completion`: its node may outlast the call

 private:
  static constinit inline thread_local const Frame* innermost_ = nullptr;
};

}  // namespace ceria::detail
