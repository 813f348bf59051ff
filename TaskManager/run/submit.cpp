#include "TaskManager/run/submit.hpp"

#include "TaskManager/base/garbage.hpp"
#include "TaskManager/base/text.hpp"
#include "TaskManager/data/foreign.hpp"
#include "TaskManager/data/wrapping.hpp"
#include "TaskManager/run/submitted.hpp"

namespace ceria::detail {
namespace {

/// A task that only reads the bytes may itself be the child of one that writes them, or be part of
/// a graph that such a one replays. The first `ancestor` is held.
bool written_by_line(Node* ancestor, Span span) {
  // A replay's node that is not held may be in a later run by now.
  SmallVector<Node*, 8> held;
  held.push_back(ancestor);
  const auto writes_span = [&](const DataAccess& access) {
    return writes(access) && span_of(access).overlaps(span);
  };
  while (ancestor != nullptr) {
    const bool is_held = held.contains(ancestor);
    if (ancestor->traits.has_body && std::ranges::any_of(ancestor->accesses(), writes_span)) {
      return true;
    }
    Node* next = ancestor->parent();
    if (is_held) {
      held.erase_if([&](const Node* node) { return node == ancestor; });
      std::ranges::for_each(ancestor->holders(), [&](Node* holder) { held.push_back(holder); });
      if (ancestor->observer != nullptr) {
        next = &ancestor->observer->owner();
        held.push_back(next);
      }
    }
    ancestor = next;
  }
  return false;
}

/// Of what `task` reduces into. Its children follow them, and its tail ends only after them.
void note_earlier_users(Admission& admission, const Node& task, Node& node) {
  for (const DataAccess& access : task.accesses()) {
    if (access.role == Role::reduce && bytes_of(access) != 0) {
      admission->loans.any_reduced |= access.storage->wrapped();
      for (Task& user : admission.users_of(span_of(access), true)) {
        node.need_links().earlier_users.push_back(std::move(user));
      }
    }
  }
}

/// Enters the tail of a task that reduces, or whose data a running ancestor may write through its
/// own spans: a device must keep neither the results of such bytes, nor copies of them.
[[gnu::noinline]] Task enter_tail(Admission& admission, Scheduler& scheduler, Node& task,
                                  const Admission::Parts& parts, TaskNode* reducer,
                                  std::span<const Memory> copies) {
  SmallVector<DataAccess, 4> shared;
  for (const Admission::Part& part : parts) {
    const DataAccess& access = task.accesses()[part.access];
    if (task.runs_anywhere && is_data(access) && written_by_line(part.ancestor, part.span)) {
      shared.push_back({part.span, access.storage, Role::inout});
    }
  }
  if (reducer == nullptr && shared.empty()) {
    return {};
  }
  auto& tail = admission.make<SubmittedTail>(scheduler);
  tail.own.clear();
  std::size_t bytes = 0;
  if (reducer != nullptr) {
    add_tail_accesses(*reducer->work, copies, Role::inout, tail.own);
    std::ranges::for_each(tail.own, [&](const DataAccess& access) { bytes += bytes_of(access); });
  }
  tail.own.insert(tail.own.end(), shared.begin(), shared.end());
  tail.follow(task, reducer, tail.own);
  tail.need_links().after.push_back(handle_to(task));
  note_earlier_users(admission, task, tail);
  admission.enter(tail, copies.empty() ? Place::host : Place::anywhere);
  tail.ballast.take(scheduler.data.order, bytes);
  if (!copies.empty()) {
    reducer->copies = DataAccesses(tail.own).subspan(copies.size(), copies.size());
  }
  return handle_to(tail);
}

void add_awaited(Node& node, const std::vector<Task>& tasks) {
  for (const Task& task : tasks) {
    if (task.node() != nullptr && task.node()->traits.recorded) {
      throw Error(ErrorCode::invalid_argument,
                  text(node.label(), " waits for ", task.node()->label(),
                       ", which is recorded and never runs itself; wait for replay()'s handle"));
    }
    if (task.node() != nullptr) {
      node.need_links().after.push_back(task);
    }
  }
}

}  // namespace

Task enter_task(Scheduler& scheduler, Draft& draft, Place place, TaskNode* reducer,
                std::span<const Memory> copies) {
  Data& data = scheduler.data;
  Node& node = draft.node();
  Admission admission(data.order);
  if (data.directory.has_wrapped_copies()) {
    check_untouched(admission, data, node);
  }
  const Admission::Parts parts = admission.adopt(node);
  if (!admission->foreign.empty()) {
    take_foreign(admission, data, node, parts);
  }
  if (reducer != nullptr && reducer->work->on_cpu) {
    note_earlier_users(admission, node, node);
  }
  admission.enter(draft, place, parts);
  if (reducer != nullptr || !node.holders().empty()) {
    if (Task tail = enter_tail(admission, scheduler, node, parts, reducer, copies); tail.node()) {
      admission.commit(draft);
      return tail;
    }
  }
  return admission.commit(draft);
}

Task submit_task(Scheduler& scheduler, const Submission& submission) {
  collect_garbage();
  Data& data = scheduler.data;
  const Preparation preparation(submission);
  if (preparation.plain) {
    Draft draft(data.order, std::in_place_type<PlainTask>, data);
    draft.node<PlainTask>().take(preparation);
    return enter_task(scheduler, draft, Place::host);
  }
  Draft draft(data.order, std::in_place_type<SubmittedTask>, scheduler);
  auto& task = draft.node<SubmittedTask>();
  Work& work = task.take(preparation);
  if (submission.options != nullptr) {
    add_awaited(task, submission.options->wait_for);
  }
  // A child's results may be for its parent's own spans, which are on the host.
  const std::vector<Memory> copies = work.reduces && Frame::of_task(&data.context) == nullptr
                                         ? allocate_copies(scheduler.allocator, work)
                                         : std::vector<Memory>();
  return enter_task(scheduler, draft, work.devices.empty() ? Place::host : Place::anywhere,
                    work.reduces ? &task : nullptr, copies);
}

}  // namespace ceria::detail
