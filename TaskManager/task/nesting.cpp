// How a child takes its ancestors' places in the order.

#include "TaskManager/core.hpp"
#include "TaskManager/support/text.hpp"
#include "TaskManager/task/deadlock.hpp"
#include "TaskManager/task/lifecycle.hpp"
#include "TaskManager/task/order.hpp"

namespace ceria::detail {

namespace {

/// Whether a child may still take this ancestor's place.
bool can_stand_in(const Node& ancestor, const Node* parent) {
  // A graph's node may be in a later run by now, unless it is the running parent itself.
  return &ancestor == parent || (ancestor.observer == nullptr && ancestor.holds.load() != 0);
}

}  // namespace

void Admission::divide(Span span, std::size_t argument, Node* ancestor, Parts& parts) const {
  for (; !span.empty() && ancestor != nullptr; ancestor = ancestor->details.parent) {
    const Argument* declared = nullptr;
    for (const Argument& other : ancestor->arguments) {
      if (is_data(other) && span_of(other).overlaps(span) && (!declared || writes(other))) {
        declared = &other;
      }
    }
    if (declared != nullptr && can_stand_in(*ancestor, parent_)) {
      const Span common = span.common(span_of(*declared));
      parts.push_back({common, argument, ancestor, writes(*declared)});
      divide({span.begin, common.begin}, argument, ancestor, parts);
      divide({common.end, span.end}, argument, ancestor, parts);
      return;
    }
  }
  if (!span.empty()) {
    parts.push_back({span, argument, nullptr, true});
  }
}

History& Admission::history_of(const Part& part) {
  if (part.ancestor == nullptr) {
    return order.history;
  }
  if (!part.ancestor->scope) {
    part.ancestor->scope = std::make_unique<History>();
  }
  return *part.ancestor->scope;
}

void Admission::check_child(const Node& child, const Parts& parts) {
  // An action only orders itself as far as it may, and a tail follows a checked task.
  const bool checked = child.kind != Kind::action && child.kind != Kind::tail;
  std::vector<Node*> followed;
  for (const Part& part : parts) {
    const bool write = !only_reads(child.arguments[part.argument]);
    if (checked && write && !part.writable) {
      throw Error(ErrorCode::invalid_argument,
                  text(child.label(), " writes bytes that the task around it, ",
                       part.ancestor->label(), ", declared as in(); declare them inout() there"));
    }
    if (part.ancestor != parent_ || child.details.holders.size() > 1) {
      history_of(part).collect_conflicts(part.span, write, followed);
    }
  }
  for (const Task& task : child.details.after) {
    followed.push_back(task.node());
  }
  if (child.details.turn != nullptr && child.details.turn->holder != nullptr) {
    followed.push_back(child.details.turn->holder);
  }
  std::erase_if(followed,
                [&](const Node* node) { return node->core != &core_ || node->released(); });
  // A graph's node has children from several runs, and a replay has tasks that are no children.
  if (parent_->observer != nullptr || child.kind == Kind::replay ||
      std::any_of(followed.begin(), followed.end(),
                  [&](const Node* node) { return node->details.parent != parent_; })) {
    mark_open_family(parent_);
  }
  if (!checked || followed.empty() || child.details.holders.empty() ||
      !parent_->has(Node::open_family)) {
    return;
  }
  ++order.searches;
  if (holds_up(order, child.details.holders, followed)) {
    throw Error(ErrorCode::deadlock,
                text(child.label(), " takes the place of ", child.details.holders[0]->label(),
                     " in the order, but must also follow a task that waits for it; declare all "
                     "the child's buffers in the parent"));
  }
}

void Admission::adopt(Node& child, Parts& parts) {
  child.plain = false;
  Frame::find(Frame::Activity::task, &core_)->has_children = true;
  parent_->flags.fetch_or(Node::has_children, std::memory_order_acq_rel);
  SmallVector<Node*, 2>& holders = child.details.holders;
  const auto held = [&](const Part& part) {
    if (part.ancestor == nullptr || holders.contains(part.ancestor)) {
      return true;
    }
    const bool in_time = try_hold(*part.ancestor);
    if (in_time) {
      holders.push_back(part.ancestor);
    }
    return in_time;
  };
  // An ancestor may end at any moment; the next attempt then passes it over.
  do {
    parts.clear();
    for (std::size_t index = 0; index < child.arguments.size(); ++index) {
      if (is_buffer(child.arguments[index])) {
        divide(span_of(child.arguments[index]), index, parts);
      }
    }
  } while (!std::all_of(parts.begin(), parts.end(), held));
  try {
    check_child(child, parts);
  } catch (...) {
    for (Node* ancestor : holders) {
      unheld_.push_back(ancestor);
    }
    throw;
  }
  parent_->add_reference();
  child.details.parent = parent_;
}

}  // namespace ceria::detail
