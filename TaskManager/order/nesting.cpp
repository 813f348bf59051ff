// How a child takes its ancestors' places in the order.

#include "TaskManager/base/text.hpp"
#include "TaskManager/order/admission.hpp"
#include "TaskManager/order/scope.hpp"

namespace ceria::detail {

void Admission::divide(Span span, std::size_t access, Node* ancestor, Parts& parts) const {
  while (!span.empty() && ancestor != nullptr) {
    // A replay's node may be in a later run by now, unless it is the running parent itself.
    const bool in_time = ancestor == parent_ || (!ancestor->observer && ancestor->is_held());
    const auto declared = in_time ? Scope::find(*ancestor, span) : std::nullopt;
    if (!declared) {
      ancestor = ancestor->parent();
      continue;
    }
    parts.push_back(
        {declared->span, access, ancestor, !only_reads(*declared), declared->role == Role::reduce});
    divide({span.begin, declared->span.begin}, access, ancestor, parts);
    span.begin = declared->span.end;
  }
  if (!span.empty()) {
    parts.push_back({span, access, nullptr, true});
  }
}

Admission::Parts Admission::divide(Span span) const {
  Parts parts;
  divide(span, 0, parent_, parts);
  return parts;
}

Admission::Parts Admission::divide(const Node& node) const {
  Parts parts;
  for (std::size_t index = 0; index < node.accesses().size(); ++index) {
    node.accesses()[index].region.for_each([&](Span span) { divide(span, index, parent_, parts); });
  }
  return parts;
}

History& Admission::history_of(const Part& part) {
  if (part.ancestor == nullptr) {
    return state_->history;
  }
  Scope& scope = Scope::of(*part.ancestor);
  if (part.reduced && !std::exchange(scope.follows_earlier, true)) {
    const History::User earlier = persist([&] { return join_earlier_users(*part.ancestor); });
    for (const DataAccess& access : part.ancestor->accesses()) {
      if (access.role == Role::reduce && bytes_of(access) != 0 && earlier.node != nullptr) {
        persist([&] {
          scope.history.add(span_of(access), true, Place::neither, earlier, [](Node&) {});
        });
      }
    }
  }
  return scope.history;
}

// A task that reduces does not wait for the buffer's earlier users; only its tail does. So the
// children that take its place on those bytes must wait for them, and the tail then comes last.
History::User Admission::join_earlier_users(Node& task) {
  if (task.observer == nullptr) {
    std::vector<History::User> members;
    for (const Task& earlier :
         task.links() != nullptr ? std::span(task.links()->earlier_users) : std::span<Task>()) {
      members.push_back({earlier.node(), earlier.node()->id});
    }
    return members.empty() ? History::User{} : join(members, nullptr);
  }
  // A replay's task has its predecessors in the replay, which needs the task until they are
  // released.
  const History::User waiting = join({}, &task);
  waiting.node->need_links().holders.push_back(&task);
  task.add_hold();
  entered_.back().predecessors += task.observer->delays_for_tail(task, *waiting.node) ? 1 : 0;
  return waiting;
}

/// The unreleased nodes that the child must follow, as far as they could wait for its ancestors.
std::vector<Node*> Admission::followed_by(const Node& child, const Parts& parts) {
  std::vector<Node*> followed;
  for (const Part& part : parts) {
    // The earlier users of what the parent reduces into can wait for it only through a child or a
    // wait of theirs, and that has started a search before.
    if (part.ancestor != parent_ || child.holders().size() > 1 ||
        (part.reduced && state_->searches != 0)) {
      const bool write = !only_reads(child.accesses()[part.access]);
      history_of(part).collect_conflicts(part.span, write, followed);
    }
  }
  for (const Task& task : child.after()) {
    followed.push_back(task.node());
  }
  if (Node* holder = child.turn_holder()) {
    followed.push_back(holder);
  }
  std::erase_if(followed, [&](const Node* node) {
    return &node->context != &order_.context || node->released();
  });
  return followed;
}

void Admission::check_cycles(const Node& child, const Parts& parts) {
  if (parent_ == nullptr) {
    return;
  }
  std::vector<Node*> followed = followed_by(child, parts);
  const auto is_stranger = [&](const Node* node) { return node->parent() != parent_; };
  // A replay's node has children from several runs.
  if (parent_->observer != nullptr || child.traits.opaque ||
      std::ranges::any_of(followed, is_stranger)) {
    mark_open_family(parent_);
  }
  if (!child.traits.checked || child.holders().empty() || !parent_->has(Node::open_family)) {
    return;
  }
  // The search runs without the lock, and so again if the child has new nodes to follow by its end.
  // A child that loses this race again and again bars the order, and so cannot lose once more.
  constexpr int most_races = 4;
  std::uint64_t searched = 0;
  const auto is_new = [&](const Node* node) { return node->id > searched; };
  for (int race = 0; std::ranges::any_of(followed, is_new); ++race) {
    ++state_->searches;
    searched = state_->last_id;
    Waits::Nodes stuck;
    state_->barred = race >= most_races;
    unlocked([&] {
      if (!searching_) {
        searching_.emplace(order_.waits);
      }
      stuck = (*searching_)->held_up_by(child.holders());
    });
    state_->barred = false;
    followed = followed_by(child, parts);
    if (std::ranges::any_of(followed, [&](const Node* node) { return stuck.contains(node); })) {
      throw Error(ErrorCode::deadlock,
                  text(child.label(), " takes the place of ", child.holders()[0]->label(),
                       " in the order, but must also follow a task that waits for it; declare all "
                       "the child's buffers in the parent"));
    }
  }
}

Admission::Parts Admission::adopt_child(Node& child) {
  Links& links = child.need_links();
  parent_->set(Node::has_children);
  parent_->add_reference();
  links.parent = parent_;
  const auto hold = [&](const Part& part) {
    if (part.ancestor == nullptr || links.holders.contains(part.ancestor)) {
      return true;
    }
    Scope::of(*part.ancestor);
    links.holders.push_back(part.ancestor);
    const bool in_time = part.ancestor->try_hold();
    if (!in_time) {
      links.holders.pop_back();
    }
    return in_time;
  };
  // An ancestor may end at any moment; the next attempt then passes it over.
  Parts parts = divide(child);
  while (!std::ranges::all_of(parts, hold)) {
    parts = divide(child);
  }
  for (const Part& part : parts) {
    if (child.traits.checked && !part.writable && !only_reads(child.accesses()[part.access])) {
      throw Error(ErrorCode::invalid_argument,
                  text(child.label(), " writes bytes that the task around it, ",
                       part.ancestor->label(), ", declared as in(); declare them inout() there"));
    }
  }
  check_cycles(child, parts);
  return parts;
}

void note_heard(Order& order, const FailurePtr& failure) noexcept {
  if (Node* const running = persist([&] { return Frame::running(&order.context); })) {
    const auto state = order.state.lock();
    // A replay's node may be in a later run by now, unless the running task keeps it from ending.
    bool held = true;
    for (Node* task = running; task != nullptr && (held || task->observer == nullptr);) {
      if (task->has(Node::has_children) &&
          !persist([&] { return Scope::of(*task).add_heard(failure); })) {
        break;
      }
      Node* const outer = task->observer != nullptr ? &task->observer->owner() : task->parent();
      held &= task->observer != nullptr || std::ranges::count(task->holders(), outer) != 0;
      task = outer;
    }
  }
}

}  // namespace ceria::detail
