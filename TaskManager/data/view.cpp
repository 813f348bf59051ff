#include "TaskManager/data/view.hpp"

#include "TaskManager/core.hpp"
#include "TaskManager/data/foreign.hpp"
#include "TaskManager/data/hand_back.hpp"
#include "TaskManager/task/lifecycle.hpp"
#include "TaskManager/task/waiting.hpp"

namespace ceria::detail {
namespace {

/// A view has two holds: one until it is ready, and this one until it is closed.
void close(Core& core, Node& view) {
  {
    const std::lock_guard lock(core.order.lock);
    if (std::erase(core.order.views, &view) == 0) {
      return;
    }
  }
  drop_hold(view);
}

}  // namespace

Node* open_view(Storage* storage, const void* data, std::size_t bytes, bool write) {
  if (storage == nullptr) {
    return nullptr;
  }
  Core& core = storage->core();
  const char* call = write ? "Buffer::write" : "Buffer::read";
  check_may_wait(core, call);
  const Span span = Span::of(data, bytes);
  if (write) {
    storage->mark_written();
  }
  Node* view = nullptr;
  std::vector<Task> users;
  {
    Admission admission(core);
    if (admission.order.closed || span.empty()) {
      if (const FailurePtr failure = core.directory.spoiled(span)) {
        failure->report();
      }
      return nullptr;
    }
    take_foreign(admission, *storage, span);
    users = unfinished_users(admission, span, write);
    enter_prefetch(admission, core, *storage, span, true);
    view = &admission.make(Kind::view);
    view->arguments.push_back(bytes_argument(write ? Role::inout : Role::in, span, storage));
    view->function = ::new (view->storage.take(sizeof(Signal), alignof(Signal))) Signal;
    view->details.action = [](Node& node) { static_cast<Signal*>(node.function)->set(); };
    view->details.opener = std::this_thread::get_id();
    view->holds.store(2, std::memory_order_relaxed);
    try {
      admission.enter(*view, History::Place::host);
    } catch (...) {
      admission.order.pool.give_back(*view);
      throw;
    }
    view->add_reference();
    admission.order.views.push_back(view);
    ++Frame::views;
  }
  try {
    await_signal(*view, *static_cast<Signal*>(view->function), call);
    for (const Task& user : users) {
      await_done(*user.node(), call);
    }
    if (view->has(Node::failed)) {
      view->details.failure->report();
    }
  } catch (...) {
    close_view(storage, view);
    throw;
  }
  return view;
}

void close_view(Storage* storage, Node* view) noexcept {
  if (!storage->core().fork_guard.forked()) {
    Frame::views -= view->details.opener == std::this_thread::get_id() && Frame::views != 0 ? 1 : 0;
    close(storage->core(), *view);
    view->drop_reference();
  }
}

void close_views(Core& core, bool of_all_threads) {
  std::vector<Task> open;
  {
    const std::lock_guard lock(core.order.lock);
    for (Node* view : core.order.views) {
      if (of_all_threads || view->details.opener == std::this_thread::get_id()) {
        open.push_back(handle_to(*view));
      }
    }
  }
  for (const Task& view : open) {
    close(core, *view.node());
  }
}

}  // namespace ceria::detail
