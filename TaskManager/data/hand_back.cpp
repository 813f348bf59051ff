#include "TaskManager/data/hand_back.hpp"

#include "TaskManager/base/garbage.hpp"
#include "TaskManager/base/text.hpp"
#include "TaskManager/data/foreign.hpp"
#include "TaskManager/data/orphans.hpp"
#include "TaskManager/order/waiting.hpp"

#include <ceria/detail/interpreter.hpp>

namespace ceria::detail {
namespace {

constexpr const char* wait_call = "TaskManager::wait";

/// Ends the pins of lent memory when a call that hands it back ends, in whichever way. The
/// hand-back's own downloads still use them.
struct Unpinning {
  ~Unpinning() { data.wrapped.pins.unpin(span); }

  Data& data;
  Span span;
};

/// `spans` without the bytes that unfinished tasks are about to use again.
std::vector<Span> idle_parts(History& history, const std::vector<Span>& spans) {
  const auto is_task = [](const History::User& user) {
    return user.unfinished() && user.node->joinable();
  };
  const auto is_busy = [&](const History::Segment& segment) {
    return segment.writer.unfinished() || std::ranges::any_of(segment.readers, is_task);
  };
  std::vector<Span> idle;
  for (const Span span : spans) {
    find_gaps(span, history, is_busy, idle);
  }
  return idle;
}

/// Waits for the nodes that descend from those with an id up to `last`. A view is not waited for.
void await_all(Order& order, std::uint64_t last) {
  std::vector<Task> unfinished;
  do {
    await_each(order, std::exchange(unfinished, {}), wait_call);
    const auto state = order.state.lock();
    state->pool.sweep();
    const std::vector<Node*>& live = state->pool.live();
    if (live.empty()) {
      state->extra_nodes = state->extra_bytes = 0;
    }
    // The newest few first: the rest is usually done by the time they are.
    for (auto node = live.rbegin();
         node != live.rend() && unfinished.size() <= 64 + live.size() / 8; ++node) {
      if ((*node)->root <= last && !(*node)->traits.view) {
        unfinished.push_back(handle_to(**node));
      }
    }
  } while (!unfinished.empty());
}

/// Enters the nodes that hand `span` back. Each part gets its own: one node for all could hold the
/// calling task while it follows a task that waits for the caller.
std::vector<Task> enter_release(Admission& admission, Data& data, Storage& storage, Span span,
                                Marks marks) {
  const Admission::Parts parts = admission.divide(span);
  if (!storage.foreign) {
    enter_prefetch(admission, data, storage, span, true);
  } else if (std::ranges::none_of(admission.divide(storage.span()), Admission::is_held)) {
    return {hand_back_foreign(admission, data, storage)};
  }
  std::vector<Task> takes;
  for (const Admission::Part& part : parts) {
    if (!storage.foreign || Admission::is_held(part)) {
      // If the wait is interrupted, the take is left in the order, and must not hide these.
      std::vector<Task> users = admission.users_of(part.span, true);
      takes.push_back(enter_take(admission, data, {&part.span, 1}, marks));
      takes.back().node()->links()->earlier_users = std::move(users);
    } else if (storage.foreign->taken) {
      takes.push_back(make_foreign_current(admission, data, storage, part.span));
    }
  }
  return takes;
}

/// Only once the tasks are done: until then their children may use the memory.
void hand_back_all_foreign(Data& data) {
  std::vector<Task> touches;
  {
    Admission admission(data.order, false);
    for (Storage* storage : admission->foreign) {
      touches.push_back(hand_back_foreign(admission, data, *storage));
    }
  }
  await_each(data.order, touches, wait_call);
}

/// Enters the errand that frees a storage. Returns a hand-back to wait for, if there is one.
Task enter_freeing(Data& data, const std::shared_ptr<Storage>& storage) {
  const Span span = storage->span();
  Admission admission(data.order, false);
  std::erase(admission->foreign, storage.get());
  if (admission->closed) {
    data.directory.forget(span);
    return {};
  }
  Task hand_back = storage->foreign ? orphan_foreign(admission, data, *storage) : Task();
  auto& errand = admission.make<Errand>(data);
  if (storage->foreign) {
    // The device's record of the memory must last until its last use there is done.
    errand.need_links().after = admission.users_of(span, true);
  }
  errand.keep(storage);
  errand.add(Role::discard, span, *storage);
  admission.enter(errand, Place::host);
  admission->history.erase(span);
  return hand_back;
}

/// Frees a storage after its tasks. One whose driver is out of reach by then is never freed.
class Allocation final : public Owner {
 public:
  Allocation(Data& data, std::unique_ptr<Storage> storage)
      : Owner(data), storage_(storage.release()) {}

 private:
  void note_end() noexcept override {
    std::unique_ptr<Storage> unused(storage_);
    kept_ = persist([&] { return std::shared_ptr<Storage>(std::move(unused)); });
    hand_back_ = persist([&] { return enter_freeing(data_, kept_); });
  }
  void await_hand_backs() noexcept override {
    if (hand_back_.node() != nullptr && device_thread_of != &data_.context) {
      hand_back_quietly(data_.context, kept_->span().size(), [this] {
        await_done(data_.order, *hand_back_.node(), "the end of a wrap_cuda buffer");
      });
    }
    if (data_.context.stopped) {
      collect_garbage();
    }
  }

  Storage* const storage_;
  std::shared_ptr<Storage> kept_;
  Task hand_back_;
};

}  // namespace

FailurePtr release_span(Data& data, Storage& storage, Span span, Marks marks) {
  constexpr const char* call = "Buffer::release";
  const Unpinning unpinning{data, span};
  std::vector<Task> takes;
  std::vector<Task> users;
  {
    Admission admission(data.order);
    if (admission->closed) {
      return data.directory.spoiled(span);
    }
    admission->loans.note_returned(span);
    users = admission.users_of(span, true, true);
    takes = enter_release(admission, data, storage, span, marks);
  }
  await_each(data.order, takes, call);
  await_each(data.order, users, call);
  FailurePtr failure;
  for (const Task& take : takes) {
    await_announcement(data, take.node(), call);
    failure = failure || take.node() == nullptr ? failure : take.node()->failure();
  }
  return failure;
}

void end_borrow(Data& data, Storage& storage, Span span, HandBack when) noexcept {
  const auto release = [&] {
    try {
      if (device_thread_of == &data.context) {
        throw Error(ErrorCode::deadlock, "a native call cannot wait for them");
      }
      // Nobody can be told of a failure here, so its mark stays for the next use of the memory.
      persist([&] { return release_span(data, storage, span, Marks::go_if_heard); });
    } catch (const Error&) {
      if (when == HandBack::always) {  // otherwise that is left to the last handle
        throw;
      }
    }
  };
  hand_back_quietly(data.context, span.size(), std::cref(release));  // a copy would need memory
}

void hand_back_quietly(Context& manager, std::size_t bytes,
                       const std::function<void()>& step) noexcept {
  const Interruptible never(nullptr);
  try {
    step();
  } catch (const std::exception& cause) {
    const auto* error = dynamic_cast<const Error*>(&cause);
    const std::string message = persist([&] {
      return text("a borrow of ", size_text(bytes),
                  " ended while tasks could still use the memory: ", cause.what());
    });
    // It goes first, since other failures may come of it.
    manager.failures.add(
        make_failure(error != nullptr ? error->code() : ErrorCode::out_of_memory, message), 0);
  }
}

void wait_and_hand_back(Data& data, Wait wait) {
  const Unpinning unpinning{data, {0, UINTPTR_MAX}};
  const bool everything = wait == Wait::for_everything;
  std::uint64_t last = 0;
  {
    Admission admission(data.order, false);
    std::vector<Span> lent = std::exchange(admission->lent, {});
    merge_spans(lent);
    for (const Span span : lent) {
      enter_prefetch(admission, data, data.wrapped, span, false);
      admission->history.for_each(span, [](History::Segment& used) { used.end_streak(); });
    }
    admission->loans.note_all_returned();
    last = everything ? UINT64_MAX : admission->last_id;
  }
  await_all(data.order, last);
  hand_back_all_foreign(data);
  if (!data.directory.in_use()) {
    return;
  }
  Task take;
  {
    Admission admission(data.order, false);
    admission->history.end_wide_reads({0, UINTPTR_MAX}, {{}, &admission});
    const std::vector<Span> spans =
        everything ? data.directory.known_spans(nullptr)
                   : idle_parts(admission->history, data.directory.known_spans(&data.wrapped));
    if (!spans.empty()) {
      take =
          enter_take(admission, data, spans, wait == Wait::usual ? Marks::go : Marks::stay, true);
    }
  }
  await_each(data.order, {&take, 1}, wait_call);
  if (everything) {
    await_all(data.order, last);
  }
}

struct Owner::Deleter {
  void operator()(Storage* /*storage*/) const {
    if (const std::unique_ptr<Owner> ended = owner->let_go()) {
      ended->await_hand_backs();
    }
  }

  Owner* owner;
};

std::shared_ptr<Storage> Owner::first_handle(std::unique_ptr<Owner> owner, Storage& storage) {
  return {&storage, Deleter{owner.release()}};
}

std::unique_ptr<Owner> Owner::drop(std::shared_ptr<Storage> handle) noexcept {
  const Deleter* deleter = std::get_deleter<Deleter>(handle);
  if (deleter == nullptr) {
    return nullptr;  // it holds no bytes
  }
  Owner& owner = *deleter->owner;
  ++owner.holds_;
  handle.reset();
  return owner.let_go();
}

std::unique_ptr<Owner> Owner::let_go() noexcept {
  std::unique_ptr<Owner> ended(--holds_ == 0 ? this : nullptr);
  if (!ended || manager_->fork_guard.forked() || manager_->exiting) {
    return nullptr;
  }
  note_end();
  return ended;
}

std::shared_ptr<Storage> share(Data& data, std::unique_ptr<Storage> storage) {
  Storage& shared = *storage;
  std::shared_ptr<Storage> first =
      Owner::first_handle(std::make_unique<Allocation>(data, std::move(storage)), shared);
  shared.handles = first;
  return first;
}

}  // namespace ceria::detail
