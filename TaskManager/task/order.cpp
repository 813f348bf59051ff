#include "TaskManager/task/order.hpp"

#include "TaskManager/core.hpp"
#include "TaskManager/task/draft.hpp"
#include "TaskManager/task/lifecycle.hpp"
#include "TaskManager/trace/hooks.hpp"

namespace ceria::detail {
namespace {

/// Keeps a node from becoming ready while its edges are added.
constexpr std::uint32_t guard = 1U << 30;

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
