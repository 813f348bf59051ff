#include "TaskManager/task/order.hpp"

#include "TaskManager/core.hpp"
#include "TaskManager/support/clock.hpp"
#include "TaskManager/support/text.hpp"
#include "TaskManager/task/deadlock.hpp"
#include "TaskManager/task/lifecycle.hpp"
#include "TaskManager/trace/hooks.hpp"

namespace ceria::detail {
namespace {

/// Keeps a node from becoming ready while its edges are added.
constexpr std::uint32_t guard = 1U << 30;

/// Returns when the pool has room. Only the nodes that were pending at first count as progress:
/// other work may go on for ever while these wait for the submitter.
void hold_back(Core& core, std::unique_lock<SpinLock>& lock) {
  Order& order = core.order;
  const std::uint64_t last = order.last_id;
  const std::vector<Node*>& live = order.pool.live();
  std::size_t older = live.size();
  std::int64_t nap = 50 * tuning::microsecond;
  std::int64_t since = now();
  std::int64_t looked = since;
  lock.unlock();
  const Blocking blocking(*core.executor);
  while (true) {
    std::this_thread::sleep_for(std::chrono::nanoseconds(nap));
    nap = std::min(2 * nap, 4 * tuning::millisecond);
    lock.lock();
    if (order.pool.draining() || now() - looked > tuning::stalled_submitter / 10) {
      looked = now();
      order.pool.sweep();
      const auto is_older = [&](const Node* node) { return node->id <= last; };
      const auto left = static_cast<std::size_t>(
          std::partition_point(live.begin(), live.end(), is_older) - live.begin());
      if (left < older) {
        order.overdraft -= std::min(order.overdraft, std::exchange(older, left) - left);
        since = looked;
      } else if (looked - since >= tuning::stalled_submitter) {
        order.overdraft += overdraft_step(std::max(left, core.settings.max_pending));
        since = looked;
      }
      if (!order.pool.full(order.overdraft)) {
        return;
      }
    }
    lock.unlock();
  }
}

/// Whether a child may still take this ancestor's place.
bool can_stand_in(const Node& ancestor, const Node* parent) {
  // A graph's node may be in a later run by now, unless it is the running parent itself.
  return &ancestor == parent || (ancestor.observer == nullptr && ancestor.holds.load() != 0);
}

}  // namespace

void merge_spans(std::vector<Span>& spans) {
  std::sort(spans.begin(), spans.end(), [](Span a, Span b) { return a.begin < b.begin; });
  std::size_t kept = 0;
  for (const Span span : spans) {
    if (kept != 0 && span.begin <= spans[kept - 1].end) {
      spans[kept - 1].end = std::max(spans[kept - 1].end, span.end);
    } else {
      spans[kept++] = span;
    }
  }
  spans.resize(kept);
}

Draft::Draft(Core& core) {
  Order& order = core.order;
  {
    std::unique_lock lock(order.lock);
    if (order.pool.crowded(order.overdraft) && Frame::innermost() == nullptr &&
        !order.has_view(std::this_thread::get_id())) [[unlikely]] {
      order.pool.sweep();
      if (order.pool.full(order.overdraft)) {
        hold_back(core, lock);
      }
    }
    node_ = &order.pool.take();
  }
  node_->recycle();
  if (Frame::innermost() == nullptr) {
    core.executor->note_submission();
  }
}

Draft::~Draft() {
  if (node_ != nullptr) {
    node_->drop_function();
    node_->details.payload.reset();
    node_->details.after.clear();
    node_->details.work.on_skip.reset();
    const std::lock_guard lock(node_->core->order.lock);
    node_->core->order.pool.give_back(*node_);
  }
}

Admission::Admission(Core& core, bool nested)
    : order(core.order), core_(core), parent_(nested ? Frame::running(&core) : nullptr) {
  order.lock.lock();
  if (order.unlisted_data) [[unlikely]] {
    const auto data = std::exchange(order.unlisted_data, nullptr);
    for (auto use = data->begin(); use != data->end() && order.unlisted.unfinished(); ++use) {
      order.history.add(span_of(*use), writes(*use), History::Place::host, order.unlisted,
                        [](Node& /*finished*/) {});
    }
  }
}

Admission::~Admission() {
  order.lock.unlock();
  for (const auto [node, predecessors] : entered_) {
    const std::uint32_t rest = guard - predecessors;
    if (predecessors == 0 || node->pending.fetch_sub(rest, std::memory_order_acq_rel) == rest) {
      core_.scheduler.dispatch(
          *node, Frame::innermost() == nullptr ? Handover::submitted : Handover::shared);
    }
  }
  for (Node* ancestor : unheld_) {
    drop_hold(*ancestor);
  }
}

Node& Admission::make(Kind kind) {
  Node& node = order.pool.take();
  node.recycle();
  node.kind = kind;
  node.plain = false;
  return node;
}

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

void Admission::note_lent(Span span) {
  if (order.lent.size() >= order.merge_lent_at) {
    merge_spans(order.lent);
    order.merge_lent_at = 2 * order.lent.size() + 1024;
  }
  order.lent.push_back(span);
}

void Admission::enter(Node& node, History::Place place, bool as_reader) {
  Parts parts;
  if (parent_ != nullptr) {
    adopt(node, parts);
  }
  for (const Argument& argument : node.arguments) {
    if (is_data(argument) && argument.storage->segment != nullptr) {
      prefetch_to_write(argument.storage->segment, 2);
    }
  }
  const std::uint64_t id = ++order.last_id;
  node.id = id;
  node.root =
      parent_ == nullptr ? id : (parent_->observer ? parent_->observer->owner() : *parent_).root;
  node.last_successor = id;
  node.pending.store(guard, std::memory_order_relaxed);
  order.pool.add(node);
  if (core_.tracer) [[unlikely]] {
    trace::note_admission(*core_.tracer, *this, node, parts, as_reader);
  }

  std::uint32_t predecessors = 0;
  const auto depend = [&](Node& earlier) {
    if (std::exchange(earlier.last_successor, id) != id) {
      predecessors += earlier.successors.add(&node) ? 1 : 0;
    }
  };
  const auto use = [&](History& history, Argument& argument, Span span, bool writable) {
    const bool write = writes(argument) && writable && !as_reader;
    const bool whole = &history == &order.history && span == argument.storage->span();
    const History::Findings found = history.add(span, write, place, {&node, id}, depend,
                                                whole ? &argument.storage->segment : nullptr, this);
    argument.reuse = std::max(argument.reuse, found.reuse);
    node.lane = node.lane == Job::any_lane ? found.lane : node.lane;
    if (found.streak_began && argument.storage->wrapped()) {
      note_lent(span);
    }
  };
  for (Argument& argument : node.arguments) {
    if (is_data(argument) && parent_ == nullptr) {
      use(order.history, argument, span_of(argument), true);
    }
  }
  for (const Part& part : parts) {
    if (Argument& argument = node.arguments[part.argument]; is_data(argument)) {
      use(history_of(part), argument, part.span, part.writable);
    }
  }
  if (!node.plain) {
    for (const Task& task : node.details.after) {
      if (task.node()->core == &core_ && !task.node()->done()) {
        depend(*task.node());
      }
    }
  }
  entered_.push_back({&node, predecessors});
}

History::User Admission::enter_join(const std::vector<History::User>& members,
                                    const Node* follower) {
  Node& join = make(Kind::join);
  join.id = join.last_successor = ++order.last_id;
  join.root = follower != nullptr ? follower->root : 0;
  join.pending.store(guard, std::memory_order_relaxed);
  order.pool.add(join);
  std::uint32_t predecessors = 0;
  for (const History::User& member : members) {
    if (member.unfinished()) {
      predecessors += member.node->successors.add(&join) ? 1 : 0;
      join.root = std::max(join.root, member.node->root);
      if (follower == nullptr) {
        join.details.after.push_back(handle_to(*member.node));
      }
    }
  }
  entered_.push_back({&join, predecessors});
  return {&join, join.id};
}

Task Admission::enter(Draft& draft) {
  Node& node = *draft;
  enter(node, node.may_use_device() ? History::Place::anywhere : History::Place::host);
  draft.node_ = nullptr;
  node.references.store(2, std::memory_order_relaxed);
  return Task(&node);
}

}  // namespace ceria::detail
