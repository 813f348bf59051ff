#include "TaskManager/data/last_users.hpp"

namespace ceria::detail {
namespace {

/// The first node that `is_it` takes, of `user` and those that it asks to `follow`. Each is looked
/// at once, however many paths lead to it.
template <class Test>
Node* search(Node& user, Test is_it) {
  std::vector<Node*> rest;
  std::unordered_set<const Node*> met;
  const auto follow = [&](const std::vector<Task>& tasks) {
    for (const Task& task : tasks) {
      if (met.insert(task.node()).second) {
        rest.push_back(task.node());
      }
    }
  };
  Node* node = &user;
  for (; !is_it(*node, follow); rest.pop_back()) {
    if (rest.empty()) {
      return nullptr;
    }
    node = rest.back();
  }
  return node;
}

}  // namespace

// A proxy remembers its answer. So a long chain of them is not walked again for each that is added,
// while other threads wait for the lock.
Node* find_unended(Node& user, std::uint64_t caller) {
  const std::uint64_t presumed = user.context.presumed_ended;
  bool for_any_caller = true;
  const auto is_over = [&](const Node& node) {
    if (node.done() || node.has(Node::closed_view)) {
      return true;
    }
    const bool is_passed = node.ended() && node.root < caller;
    for_any_caller &= !is_passed;
    return is_passed ||
           (node.traits.proxy ? node.links() == nullptr || node.links()->all_ended
                              : node.released() && (!node.runs_anywhere || node.id <= presumed));
  };
  if (user.traits.view || is_over(user)) {
    return nullptr;
  }
  if (!user.traits.proxy) {
    return &user;
  }
  Node* found = nullptr;
  search(user, [&](Node& node, const auto& follow) {
    if (is_over(node)) {
      return false;
    }
    Node* const known = node.traits.proxy ? node.links()->unended.node() : &node;
    if (known == &node || (known != nullptr && !is_over(*known))) {
      found = known;
      return true;
    }
    follow(node.links()->earlier_users);
    follow(node.links()->after);
    return false;
  });
  Links& links = *user.links();
  links.all_ended = found == nullptr && for_any_caller;
  if (found != nullptr && found != links.unended.node()) {
    drop_link(std::exchange(links.unended, handle_to(*found)).take_node());
  }
  return found;
}

bool is_about_to_combine(Node& user) {
  return search(user, [](const Node& node, const auto& follow) {
           if (node.done() || !node.traits.proxy) {
             return false;
           }
           if (!is_tail(node) && node.links() != nullptr) {
             follow(node.links()->earlier_users);
           }
           return is_tail(node);
         }) != nullptr;
}

std::vector<Unheld> divide_unheld(Order::State& order, Span span, Loans::Lapsed lapsed,
                                  const std::function<Node*(Span)>& user_of) {
  std::vector<Span> parts;
  order.loans.find_unheld(span, lapsed, parts);
  std::vector<Unheld> found;
  for (Span part : parts) {
    const auto cut_at = [&](std::uintptr_t edge) {
      const Span front = part.common({part.begin, edge});
      if (front.empty()) {
        return;
      }
      part.begin = front.end;
      if (Node* user = user_of(front);
          !found.empty() && found.back().span.end == front.begin && found.back().user == user) {
        found.back().span.end = front.end;
      } else {
        found.push_back({front, user});
      }
    };
    order.history.for_each(part, [&](const History::Segment& segment) {
      cut_at(segment.span.begin);
      cut_at(segment.span.end);
    });
    cut_at(part.end);
  }
  return found;
}

}  // namespace ceria::detail
