#include "TaskManager/data/hand_back.hpp"

#include "TaskManager/core.hpp"
#include "TaskManager/data/foreign.hpp"
#include "TaskManager/support/text.hpp"
#include "TaskManager/task/lifecycle.hpp"
#include "TaskManager/task/waiting.hpp"

namespace ceria::detail {
namespace {

constexpr const char* wait_call = "TaskManager::wait";

/// Tells a split task to send each piece of these bytes home as it is issued.
void ask_for_pieces(Node& writer, Span span) {
  for (std::size_t index = 0; index < std::min<std::size_t>(writer.arguments.size(), 64); ++index) {
    const Argument& argument = writer.arguments[index];
    if (is_data(argument) && writes(argument) && span_of(argument).overlaps(span)) {
      writer.wanted_home.fetch_or(std::uint64_t{1} << index, std::memory_order_relaxed);
    }
  }
}

/// `spans` without the bytes that unfinished tasks are about to use again.
std::vector<Span> idle_parts(History& history, const std::vector<Span>& spans) {
  std::vector<Span> idle;
  const auto keep = [&](Span span) {
    if (!span.empty()) {
      idle.push_back(span);
    }
  };
  const auto is_task = [](const History::User& user) {
    return user.unfinished() && user.node->kind != Kind::view && user.node->kind != Kind::action;
  };
  for (Span span : spans) {
    history.for_each(span, [&](const History::Segment& segment) {
      if (segment.writer.unfinished() ||
          std::any_of(segment.readers.begin(), segment.readers.end(), is_task)) {
        keep({span.begin, segment.span.begin});
        span.begin = segment.span.end;
      }
    });
    keep(span);
  }
  return idle;
}

/// Waits for the nodes that descend from those with an id up to `last`. A view is not waited for.
void await_all(Core& core, std::uint64_t last) {
  while (true) {
    std::vector<Task> unfinished;
    {
      const std::lock_guard lock(core.order.lock);
      core.order.pool.sweep();
      // The newest few first: the rest is usually done by the time they are.
      const std::vector<Node*>& live = core.order.pool.live();
      if (live.empty()) {
        core.order.overdraft = 0;
      }
      for (auto node = live.rbegin(); node != live.rend(); ++node) {
        if ((*node)->root <= last && (*node)->kind != Kind::view) {
          unfinished.push_back(handle_to(**node));
        }
        if (unfinished.size() > 64 + live.size() / 8) {
          break;
        }
      }
    }
    if (unfinished.empty()) {
      return;
    }
    for (const Task& task : unfinished) {
      await_done(*task.node(), wait_call);
    }
  }
}

/// The unfinished writers of the parts, and the readers of those that `with_readers` accepts.
template <class Predicate>
std::vector<Task> users_of(Admission& admission, const Admission::Parts& parts,
                           Predicate with_readers) {
  std::vector<Node*> nodes;
  for (const Admission::Part& part : parts) {
    admission.history_of(part).collect_conflicts(part.span, with_readers(part), nodes);
  }
  std::vector<Task> users;
  users.reserve(nodes.size());
  for (Node* node : nodes) {
    users.push_back(handle_to(*node));
  }
  return users;
}

/// Enters the nodes that hand `span` back. Each part gets its own: one node for all could hold the
/// calling task while it follows a task that waits for the caller.
std::vector<Task> enter_release(Admission& admission, Storage& storage, Span span,
                                const Admission::Parts& parts) {
  if (storage.foreign) {
    Admission::Parts all;
    admission.divide(storage.span(), 0, all);
    if (std::none_of(all.begin(), all.end(), Admission::is_held)) {
      return {hand_back_foreign(admission, storage)};
    }
  } else {
    enter_prefetch(admission, storage.core(), storage, span, true);
  }
  std::vector<Task> takes;
  for (const Admission::Part& part : parts) {
    if (!storage.foreign || Admission::is_held(part)) {
      takes.push_back(handle_to(enter_take(admission, storage.core(), {part.span}, false)));
    } else if (storage.foreign->taken) {
      takes.push_back(make_foreign_current(admission, storage, part.span));
    }
  }
  return takes;
}

void await_each(const std::vector<Task>& tasks, const char* call) {
  for (const Task& task : tasks) {
    if (task.node() != nullptr) {
      await_done(*task.node(), call);
    }
  }
}

/// Returns the failure that spoiled the bytes, if any did.
FailurePtr release_span(Storage& storage, Span span) {
  Core& core = storage.core();
  std::vector<Task> takes;
  std::vector<Task> users;
  {
    Admission admission(core);
    if (admission.order.closed) {
      return core.directory.spoiled(span);
    }
    Admission::Parts parts;
    admission.divide(span, 0, parts);
    users = users_of(admission, parts, [](const Admission::Part& /*part*/) { return true; });
    takes = enter_release(admission, storage, span, parts);
  }
  await_each(takes, "Buffer::release");
  await_each(users, "Buffer::release");
  for (const Task& take : takes) {
    if (take.node() != nullptr && take.node()->details.failure) {
      return take.node()->details.failure;
    }
  }
  return nullptr;
}

/// Only once the tasks are done: until then their children may use the memory.
void hand_back_all_foreign(Core& core) {
  std::vector<Task> touches;
  {
    Admission admission(core, false);
    for (Storage* storage : admission.order.foreign) {
      touches.push_back(hand_back_foreign(admission, *storage));
    }
  }
  await_each(touches, wait_call);
}

}  // namespace

std::vector<Task> unfinished_users(Admission& admission, Span span, bool write) {
  Admission::Parts parts;
  admission.divide(span, 0, parts);
  return users_of(admission, parts,
                  [&](const Admission::Part& part) { return write && part.writable; });
}

void enter_prefetch(Admission& admission, Core& core, Storage& storage, Span span, bool followed) {
  if (core.accelerators.empty()) {
    return;
  }
  Admission::Parts parts;
  admission.divide(span, 0, parts);
  std::vector<Span> fetches;
  const auto fetch_idle = [&](Span idle) {
    if (!idle.empty() && core.directory.locate(idle, nullptr).elsewhere != 0) {
      fetches.push_back(idle);
    }
  };
  for (const Admission::Part& part : parts) {
    std::uintptr_t covered = part.span.begin;
    admission.history_of(part).for_each(part.span, [&](const History::Segment& segment) {
      if (!segment.writer.unfinished()) {
        return;
      }
      const Span written = segment.span.common(part.span);
      fetch_idle({covered, written.begin});
      covered = written.end;
      if (Node& writer = *segment.writer.node; writer.may_use_device()) {
        ask_for_pieces(writer, written);
        fetches.push_back(written);
      }
    });
    fetch_idle({covered, part.span.end});
  }
  for (const Span fetch : fetches) {
    if (!followed || fetch != span) {
      Node& node = admission.make(Kind::action);
      node.arguments.push_back(bytes_argument(Role::in, fetch, &storage));
      admission.enter(node, History::Place::neither);
    }
  }
}

Node& enter_take(Admission& admission, Core& core, const std::vector<Span>& spans, bool as_reader) {
  Node& node = admission.make(Kind::action);
  for (const Span span : spans) {
    node.arguments.push_back(bytes_argument(Role::inout, span, &core.wrapped));
  }
  node.details.action = [](Node& take) {
    for (const Argument& argument : take.arguments) {
      if (const FailurePtr failure = take.core->directory.spoiled(span_of(argument))) {
        fail(take, failure);
      }
      // Inside a task the bytes may be an ancestor's, whose successors must see the marks.
      if (take.details.holders.empty()) {
        take.core->directory.forget(span_of(argument));
      }
    }
  };
  admission.enter(node, History::Place::host, as_reader);
  return node;
}

void wait_and_hand_back(Core& core, bool everything) {
  std::uint64_t last = 0;
  {
    Admission admission(core, false);
    std::vector<Span> lent = std::exchange(admission.order.lent, {});
    merge_spans(lent);
    for (const Span span : lent) {
      enter_prefetch(admission, core, core.wrapped, span, false);
      admission.order.history.for_each(span, [](History::Segment& used) { used.end_streak(); });
    }
    last = everything ? UINT64_MAX : admission.order.last_id;
  }
  await_all(core, last);
  hand_back_all_foreign(core);
  if (!core.directory.in_use()) {
    return;
  }
  Task take;
  {
    Admission admission(core, false);
    admission.order.history.end_wide_reads({0, UINTPTR_MAX}, {{}, &admission});
    if (everything) {
      // Marks stay: no wait is left to report their failures, so a later view has to.
      Node& rest = admission.make(Kind::action);
      for (const Span span : core.directory.known_spans(nullptr)) {
        rest.arguments.push_back(bytes_argument(Role::inout, span, &core.wrapped));
      }
      admission.enter(rest, History::Place::host, true);
    } else if (const std::vector<Span> spans =
                   idle_parts(admission.order.history, core.directory.known_spans(&core.wrapped));
               !spans.empty()) {
      take = handle_to(enter_take(admission, core, spans, true));
    }
  }
  if (everything) {
    await_all(core, last);
  } else if (take.node() != nullptr) {
    await_done(*take.node(), wait_call);
  }
}

void free_after_tasks(std::unique_ptr<Storage> storage) noexcept {
  Core& core = storage->core();
  if (core.fork_guard.forked() || core.exiting) {
    static_cast<void>(storage.release());  // its driver is out of reach
    return;
  }
  const Span span = storage->span();
  const std::shared_ptr<Storage> owner = std::move(storage);  // outlives the admission
  Admission admission(core, false);
  std::erase(admission.order.foreign, owner.get());
  if (admission.order.closed) {
    core.directory.forget(span);
    return;
  }
  if (owner->foreign) {
    hand_back_foreign(admission, *owner);
  }
  Node& node = admission.make(Kind::action);
  node.details.payload = owner;
  node.arguments.push_back(bytes_argument(Role::out, span, owner.get()));
  admission.enter(node, History::Place::host);
  admission.order.history.erase(span);
}

void release_bytes(Storage* storage, const void* data, std::size_t bytes) {
  if (storage != nullptr && bytes != 0) {
    check_may_wait(storage->core(), "Buffer::release");
    if (const FailurePtr failure = release_span(*storage, Span::of(data, bytes))) {
      failure->report();
    }
  }
}

void end_borrow(Storage* storage, const void* data, std::size_t bytes) noexcept {
  if (storage != nullptr && bytes != 0 && !storage->core().fork_guard.forked()) {
    try {
      if (Frame::find(Frame::Activity::device, &storage->core()) != nullptr) {
        throw Error(ErrorCode::deadlock, "a native call cannot wait for them");
      }
      release_span(*storage, Span::of(data, bytes));
    } catch (const std::exception& cause) {
      const auto* error = dynamic_cast<const Error*>(&cause);
      // It goes first, since other failures may come of it.
      storage->core().failures.add(
          make_failure(error != nullptr ? error->code() : ErrorCode::out_of_memory,
                       text("a borrow of ", size_text(bytes),
                            " ended while tasks could still use the memory: ", cause.what())),
          0);
    }
  }
}

void prefetch_bytes(Storage* storage, const void* data, std::size_t bytes) {
  if (storage != nullptr && Frame::find(Frame::Activity::recording, &storage->core()) == nullptr) {
    storage->core().check_process();
    Admission admission(storage->core());
    if (!admission.order.closed) {
      enter_prefetch(admission, storage->core(), *storage, Span::of(data, bytes), false);
    }
  }
}

}  // namespace ceria::detail
