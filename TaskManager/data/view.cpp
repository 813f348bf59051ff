#include "TaskManager/data/view.hpp"

#include "TaskManager/data/foreign.hpp"
#include "TaskManager/data/hand_back.hpp"
#include "TaskManager/data/orphans.hpp"
#include "TaskManager/order/waiting.hpp"

namespace ceria::detail {
namespace {

/// An errand with a second hold, which lasts until the view is closed.
class ViewNode final : public Errand {
 public:
  explicit ViewNode(Data& data) : Errand(data, {.checked = true, .view = true}) {}
  [[nodiscard]] std::string label() const override { return "view"; }

  OpenView open{this};
  Signal arrived;

 private:
  void arrive() noexcept override { arrived.set(); }
};
static_assert(sizeof(ViewNode) <= 384);

void close(Data& data, ViewNode& view) {
  if (data.order.waits.lock()->views.erase(&view.open) != 0) {
    --OpenView::count;
    view.set(Node::closed_view);
    view.drop_hold();
  }
}

}  // namespace

Node* open_view(Data& data, Storage& storage, Span span, bool write, const void* object,
                FailurePtr& spoiled) {
  const char* call = write ? "Buffer::write" : "Buffer::read";
  check_may_wait(data.context, call);
  if (write) {
    storage.mark_written();
  }
  ViewNode* view = nullptr;
  std::vector<Task> users;
  {
    Admission admission(data.order);
    if (admission->closed || span.empty()) {
      spoiled = data.directory.spoiled(span);
      return nullptr;
    }
    view = &admission.make<ViewNode>(data);
    view->add(write ? Role::inout : Role::in, span, storage);
    view->arrived.reset();
    move_view(view, object);
    const Admission::Parts parts = admission.adopt(*view);
    take_foreign(admission, data, *view, parts);
    users = admission.users_of(span, write);
    enter_prefetch(admission, data, storage, span, true);
    admission.enter(*view, Place::host, parts);
    view->add_hold();
    view->add_reference();
  }
  ++OpenView::count;
  persist([&] { data.order.waits.lock()->views.insert(&view->open); });
  const auto closer = [&](Node* unused) { close_view(data, *unused, nullptr); };
  std::unique_ptr<Node, decltype(closer)> opened(view, closer);
  await_signal(data.order, *view, view->arrived, call);
  await_each(data.order, users, call);
  await_announcement(data, view, call);
  spoiled = view->has(Node::failed) ? view->failure() : nullptr;
  return spoiled ? nullptr : opened.release();
}

void move_view(Node* view, const void* object) noexcept {
  if (view != nullptr) {
    OpenView& open = static_cast<ViewNode*>(view)->open;
    open.object.store(object, std::memory_order_relaxed);
    open.mover.store(std::this_thread::get_id(), std::memory_order_relaxed);
  }
}

// The tasks behind the view must not end while its handle seems to live, and a hand-back cannot end
// while it is open.
void close_view(Data& data, Node& view, std::shared_ptr<Storage> handle) noexcept {
  view.set(Node::closed_view);
  const std::unique_ptr<Owner> ended = Owner::drop(std::move(handle));
  close(data, static_cast<ViewNode&>(view));
  DropReference()(&view);
  if (ended) {
    ended->await_hand_backs();
  }
}

void close_views(Data& data, Views which) {
  const Sleeper self(nullptr);
  std::vector<Task> open;
  {
    const auto waits = data.order.waits.lock();
    for (const OpenView* view : waits->views) {
      if (self.holds(*view, which)) {
        open.push_back(handle_to(*view->node));
      }
    }
  }
  for (const Task& view : open) {
    close(data, static_cast<ViewNode&>(*view.node()));
  }
}

}  // namespace ceria::detail
