#include "TaskManager/api/core.hpp"
#include "TaskManager/graph/recording.hpp"

#include <ceria/detail/held_up.hpp>

namespace ceria::detail {
namespace {

/// Steps may share a handler, as those of a recorded replay do. It counts only if the first of
/// them is held, and none has yet to run in an earlier round.
struct Listing {
  void add(const Item& item, bool held) {
    if (const Work* work = item.work(); work != nullptr && work->on_skip() != nullptr) {
      if (seen.insert(work->on_skip()).second && held) {
        handlers.push_back(work->options->on_skip);
      }
    } else if (const auto* repeat = item.as<Repeat>();
               repeat != nullptr && repeat->body->handles_skips) {
      for (const Item& inner : repeat->body->sequence.items) {
        add(inner, held);
      }
    }
  }

  SkipHandlers& handlers;
  std::unordered_set<const SkipHandler*> seen{};
};

}  // namespace

SkipHandlers held_up_by(std::span<const Completion* const> completions) {
  if (completions.empty()) {
    return {};
  }
  Order& order = core_of(*completions.front()->deferral()->manager).order;
  const auto kept = order.deferrals.keep();
  std::vector<Node*> blockers;
  for (const Completion* completion : completions) {
    if (Node* task = completion->deferral()->task) {
      blockers.push_back(task);
    }
  }
  SkipHandlers handlers;
  for (const Node* step : blockers) {
    for (Listing listing{handlers}; step->observer != nullptr; step = &step->observer->owner()) {
      static_cast<const Instance*>(step->observer)
          ->list_held_up(*step, [&](const Item& item, bool held) { listing.add(item, held); });
    }
  }
  const auto waits = order.waits.lock();
  for (const Node* later : waits->held_up_by(blockers)) {
    const auto* task =
        later->has(Node::started) || later->has(Node::withdrawn) ? nullptr : later->job();
    if (task != nullptr && task->operation == DeviceJob::Operation::launch &&
        task->work->on_skip() != nullptr) {
      handlers.push_back(task->work->options->on_skip);
    }
  }
  return handlers;
}

}  // namespace ceria::detail
