#include "TaskManager/task/submit.hpp"

#include "TaskManager/core.hpp"
#include "TaskManager/data/foreign.hpp"
#include "TaskManager/graph/recording.hpp"
#include "TaskManager/support/text.hpp"
#include "TaskManager/task/prepare.hpp"
#include "TaskManager/task/tail.hpp"

namespace ceria::detail {
namespace {

/// A task that only reads the bytes may itself be the child of one that writes them, or be part of
/// a graph that such a one replays. The first `ancestor` is held.
bool written_by_line(Node* ancestor, Span span) {
  // Only a graph's node that is held is sure to be in the same run still.
  SmallVector<Node*, 8> held;
  held.push_back(ancestor);
  while (ancestor != nullptr) {
    const auto writes_span = [&](const Argument& argument) {
      return is_data(argument) && writes(argument) && span_of(argument).overlaps(span);
    };
    if (ancestor->kind == Kind::task && std::ranges::any_of(ancestor->arguments, writes_span)) {
      return true;
    }
    Node* next = ancestor->details.parent;
    if (held.contains(ancestor)) {
      held.erase_if([&](const Node* node) { return node == ancestor; });
      for (Node* holder : ancestor->details.holders) {
        held.push_back(holder);
      }
      if (ancestor->observer != nullptr) {
        next = &ancestor->observer->owner();
        held.push_back(next);
      }
    }
    ancestor = next;
  }
  return false;
}

/// The bytes of `node` that a running ancestor may write through its own spans. A device must
/// neither keep the results of these nor copies of them.
void add_ancestors_bytes(const Admission& admission, const Node& node,
                         SmallVector<Argument, 4>& arguments) {
  Admission::Parts parts;
  for (std::size_t index = 0; index < node.arguments.size(); ++index) {
    if (is_data(node.arguments[index])) {
      admission.divide(span_of(node.arguments[index]), index, parts);
    }
  }
  for (const Admission::Part& part : parts) {
    if (written_by_line(part.ancestor, part.span)) {
      arguments.push_back(
          bytes_argument(Role::inout, part.span, node.arguments[part.argument].storage));
    }
  }
}

}  // namespace

Task enter_task(Core& core, Draft& draft) {
  Node& node = *draft;
  // A child's results may be for its parent's own spans, which are on the host.
  const std::vector<Memory> copies = node.may_use_device() && Frame::running(&core) == nullptr
                                         ? allocate_copies(node)
                                         : std::vector<Memory>();

  Admission admission(core);
  if (!admission.order.foreign.empty()) {
    for (const Argument& argument : node.arguments) {
      if (is_buffer(argument)) {
        take_foreign(admission, *argument.storage, span_of(argument));
      }
    }
  }
  Task handle = admission.enter(draft);
  if (node.plain) {
    return handle;
  }
  SmallVector<Argument, 4> shared;
  if (node.may_use_device() && !node.details.holders.empty()) {
    add_ancestors_bytes(admission, node, shared);
  }
  if (!node.details.work.reduces && shared.empty()) {
    return handle;
  }
  Node& tail = admission.make(Kind::tail);
  prepare_tail(tail, node, copies);
  for (const Argument& argument : shared) {
    tail.arguments.push_back(argument);
  }
  admission.enter(tail, copies.empty() ? History::Place::host : History::Place::anywhere);
  return handle_to(tail);
}

Task submit(Core& core, const Submission& submission) {
  core.check_usable();
  if (const Frame* frame = Frame::find(Frame::Activity::recording, &core)) {
    return frame->recording->add(submission);
  }
  Draft draft(core);
  prepare(*draft, submission);
  if (!draft->plain) {
    for (const Task& task : draft->details.after) {
      if (task.node()->recorded) {
        throw Error(ErrorCode::invalid_argument,
                    text(draft->label(), " waits for ", task.node()->label(),
                         ", which is recorded and never runs itself; wait for replay()'s handle"));
      }
    }
  }
  return enter_task(core, draft);
}

}  // namespace ceria::detail
