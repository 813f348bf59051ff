#include "TaskManager/order/admission.hpp"

#include "TaskManager/coherence/storage.hpp"

namespace ceria::detail {
namespace {

/// The holds that keep a node from becoming ready while its edges are added.
constexpr std::uint32_t guard = 1U << 30;

/// Does nothing, so that one edge can stand for many.
class Join final : public Node {
 public:
  explicit Join(Context& owner) : Node(owner, {.joinable = true, .proxy = true}) {}
  [[nodiscard]] std::string label() const override { return "join"; }

 private:
  void dispatch(Handover /*handover*/) override { pass_through(); }
};
static_assert(sizeof(Join) <= 256);

}  // namespace

Admission::Admission(Order& order, bool nested)
    : order_(order),
      parent_(nested ? Frame::running(&order.context) : nullptr),
      state_(order.state) {
  if (state_->unlisted_data || state_->barred) [[unlikely]] {
    catch_up();
  }
}

Admission::~Admission() {
  for (Node* node : {entering_, uncommitted_}) {
    if (node != nullptr) [[unlikely]] {
      node->set(Node::withdrawn);
    }
  }
  if (!made_.empty()) {
    made_.erase_if([](const Node* node) { return !node || node->state() != Node::State::blank; });
  }
  if (searching_) [[unlikely]] {
    state_->barred = false;
  }
  state_.unlock();
  searching_.reset();
  const Handover handover = Frame::is_outsider() ? Handover::submitted : Handover::shared;
  for (const auto [node, predecessors] : entered_) {
    if (predecessors == 0) {
      node->open(handover);
    } else {
      node->let_go(guard - predecessors, handover);
    }
  }
  for (Node* node : made_) {
    order_.discard(*node);
  }
}

void Admission::catch_up() noexcept {
  while (state_->barred && !searching_) {
    state_.unlocked([&] { order_.waits.lock().unlock(); });
  }
  const auto data = std::exchange(state_->unlisted_data, nullptr);
  const History::User replay = state_->unlisted;
  for (std::size_t index = 0; data && index < data->size() && replay.unfinished(); ++index) {
    persist([&, &access = (*data)[index]] {
      state_->history.add(span_of(access), writes(access), Place::host, replay, [](Node&) {});
    });
  }
}

void Admission::note_lent(Span span) {
  if (state_->lent.size() >= state_->merge_lent_at) {
    merge_spans(state_->lent);
    state_->merge_lent_at = 2 * state_->lent.size() + 1024;
  }
  state_->lent.push_back(span);
}

inline std::size_t Admission::number(Node& node) {
  entered_.push_back({&node, 0});
  node.id = node.root = node.last_successor = ++state_->last_id;
  node.follows_device = 0;
  node.runs_anywhere = node.is_child = false;
  node.arm(guard);
  state_->pool.add(node);
  return entered_.size() - 1;
}

inline void Admission::link(Node& earlier, std::size_t entry) {
  Node& later = *entered_[entry].node;
  if (std::exchange(earlier.last_successor, later.id) != later.id) {
    later.follows_device =
        std::max(later.follows_device, earlier.runs_anywhere ? earlier.id : earlier.follows_device);
    if (later.follows_device != 0 && !later.has(Node::behind_device)) {
      later.set(Node::behind_device);
    }
    entered_[entry].predecessors += earlier.successors.add(&later) ? 1 : 0;
  }
}

void Admission::enter(Node& node, Place place, const Parts& parts, bool as_reader) {
  for (const DataAccess& access : node.accesses()) {
    if (is_data(access) && access.storage->segment != nullptr) {
      prefetch_to_write(access.storage->segment, 2);
    }
  }
  const std::size_t entry = number(node);
  entering_ = &node;
  node.runs_anywhere = place == Place::anywhere;
  if (parent_ != nullptr) {
    node.is_child = true;
    node.root = parent_->root;
  }
  if (order_.context.tracer) [[unlikely]] {
    trace(*order_.context.tracer, node, parts, as_reader);
  }
  const auto depend = [&](Node& earlier) { link(earlier, entry); };
  const auto use = [&](History& history, DataAccess& access, Span span, bool writable) {
    const bool write = writes(access) && writable && !as_reader;
    const bool whole = &history == &state_->history && span == access.storage->span();
    const History::Findings found = history.add(span, write, place, {&node, node.id}, depend,
                                                whole ? &access.storage->segment : nullptr, this);
    access.reuse = std::max(access.reuse, found.reuse);
    node.lane = node.lane == Job::any_lane ? found.lane : node.lane;
    if (found.streak_began && access.storage->wrapped()) {
      note_lent(span);
    }
  };
  if (parent_ == nullptr) [[likely]] {
    for (DataAccess& access : node.accesses()) {
      for_each_span(access, [&](Span span) { use(state_->history, access, span, true); });
    }
  }
  for (const Part& part : parts) {
    if (DataAccess& access = node.accesses()[part.access]; is_data(access)) {
      use(history_of(part), access, part.span, part.writable);
    }
  }
  if (const Links* links = node.links()) {
    for (const Task& task : links->after) {
      if (&task.node()->context == &order_.context && !task.node()->done()) {
        depend(*task.node());
      }
    }
    for (Node* ancestor : links->holders) {
      if (node.follows_device > ancestor->follows_device) {
        ancestor->follows_device = node.follows_device;
        ancestor->set(Node::behind_device);
      }
    }
  }
  entering_ = nullptr;
}

History::User Admission::join(const std::vector<History::User>& members, const Node* follower) {
  Join& join = make<Join>(order_.context);
  Links* links = follower == nullptr ? &join.need_links() : nullptr;
  const std::size_t entry = number(join);
  join.root = follower != nullptr ? follower->root : 0;
  for (const History::User& member : members) {
    if (member.unfinished()) {
      link(*member.node, entry);
      join.root = std::max(join.root, member.node->root);
      if (links != nullptr) {
        links->after.push_back(handle_to(*member.node));
      }
    }
  }
  return {&join, join.id};
}

std::vector<Task> Admission::users_of(Span span, bool write, bool all) {
  std::vector<Node*> nodes;
  for (const Part& part : divide(span)) {
    history_of(part).collect_conflicts(part.span, all || (write && part.writable), nodes);
  }
  std::vector<Task> users(nodes.size());
  std::ranges::transform(nodes, users.begin(), [](Node* node) { return handle_to(*node); });
  return users;
}

}  // namespace ceria::detail
