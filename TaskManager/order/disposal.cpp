#include "TaskManager/order/disposal.hpp"

#include "TaskManager/order/admission.hpp"

namespace ceria::detail {
namespace {

class CleanUp final : public Node {
 public:
  explicit CleanUp(Context& owner) : Node(owner, {}) {
    run = [](Job& job) noexcept {
      auto& self = static_cast<CleanUp&>(job);
      self.start();
      {
        const TaskFrame frame(self);
        std::exchange(self.step, nullptr)(*self.after().front().node());
      }
      self.drop_hold();
    };
  }
  [[nodiscard]] std::string label() const override { return "clean-up"; }

  std::function<void(Node&)> step;

 private:
  void dispatch(Handover /*handover*/) override { context.executor->post(*this, Handover::shared); }
};
static_assert(sizeof(CleanUp) <= 320);

}  // namespace

void clean_up_after(Order& order, Node& owner, std::function<void(Node&)> step) noexcept {
  persist([&] {
    Admission admission(order, false);
    auto& node = admission.make<CleanUp>(order.context);
    node.need_links().after.push_back(handle_to(owner));
    admission.enter(node, Place::neither);
    node.step = std::move(step);
    node.root = owner.root;
  });
}

}  // namespace ceria::detail
