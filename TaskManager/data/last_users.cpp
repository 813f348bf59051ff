#include "TaskManager/data/last_users.hpp"

namespace ceria::detail {

Node* find_unended(Node& user, std::uint64_t caller) {
  const std::uint64_t presumed = user.context.presumed_ended;
  std::vector<Node*> rest;
  std::unordered_set<const Node*> met;
  for (Node* node = &user; !user.traits.view; node = rest.back(), rest.pop_back()) {
    const bool counts =
        !node->done() && !node->has(Node::closed_view) && !(node->ended() && node->root < caller);
    if (counts && node->traits.proxy && node->links() != nullptr) {
      for (const auto* tasks : {&node->links()->earlier_users, &node->links()->after}) {
        for (const Task& task : *tasks) {
          if (met.insert(task.node()).second) {
            rest.push_back(task.node());
          }
        }
      }
    } else if (counts && !node->traits.proxy &&
               !(node->released() && (!node->runs_anywhere || node->id <= presumed))) {
      return node;
    }
    if (rest.empty()) {
      break;
    }
  }
  return nullptr;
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
