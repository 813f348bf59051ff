#include "TaskManager/task/disposal.hpp"

#include "TaskManager/core.hpp"
#include "TaskManager/task/lifecycle.hpp"

namespace ceria::detail {
namespace {

constinit thread_local Node* completing = nullptr;

void run_disposal(Job& job) noexcept {
  auto& node = static_cast<Node&>(job);
  {
    const Frame frame(Frame::Activity::task, *node.core, &node);
    node.drop_function();
    node.details.payload.reset();
  }
  drop_hold(node);
}

void enter_disposal(Node& owner, std::shared_ptr<void> garbage) {
  Admission admission(*owner.core, false);
  Node& node = admission.make(Kind::action);
  node.details.name = "clean-up";
  node.details.payload = std::move(garbage);
  node.details.after.push_back(handle_to(owner));  // the callable stays in the owner's storage
  node.function = owner.function;
  node.destroy = std::exchange(owner.destroy, nullptr);
  node.details.action = [](Node& ready) {
    ready.holds.fetch_add(1, std::memory_order_relaxed);
    ready.run = run_disposal;
    ready.core->executor->post(ready, Handover::shared);
  };
  admission.enter(node, History::Place::neither);
  node.root = owner.root;
}

}  // namespace

void drop_captures(Node& node) {
  if (node.destroy != nullptr) {
    enter_disposal(node, nullptr);
  }
  if (node.details.payload) {
    Node* const outer = std::exchange(completing, &node);
    node.details.payload.reset();
    completing = outer;
  }
}

void dispose(std::shared_ptr<void> garbage) {
  if (completing != nullptr) {
    enter_disposal(*completing, std::move(garbage));
  }
}

}  // namespace ceria::detail
