#include "TaskManager/order/admission.hpp"

#include "memories.hpp"

#include <future>

namespace ceria::detail {
namespace {

using namespace std::chrono_literals;

/// A node that never runs by itself, and that tells when a search passes it.
struct Probe final : Node {
  explicit Probe(Context& owner) : Node(owner, {.checked = true}) {}
  [[nodiscard]] std::string label() const override { return "probe"; }
  void dispatch(Handover /*handover*/) override {}
  void list_turn_seekers(std::vector<Node*>& /*seekers*/) const override { on_search(); }

  DataAccess access;
  std::function<void()> on_search = [] {};
};

struct AdmissionLayer : DirectoryTest {
  Probe& enter(Role role, Span span) {
    Admission admission(order);
    auto& probe = admission.make<Probe>(context);
    probe.access = {span, &storage, role};
    probe.set_accesses({&probe.access, 1});
    admission.enter(probe, Place::host);
    return probe;
  }

  Order order{context};
};

TEST_F(AdmissionLayer, ASearchThatKeepsLosingRacesEndsWithoutTakingTheOrdersLock) {
  Probe& parent = enter(Role::inout, at(0, 8));
  enter(Role::in, at(8, 16));
  std::vector<std::future<void>> others;
  const auto ends_within = [&](auto time, auto step) {
    others.push_back(std::async(std::launch::async, step));
    return others.back().wait_for(time) == std::future_status::ready;
  };
  parent.on_search = [&] {
    EXPECT_TRUE(ends_within(10s, [&] { order.state.lock().unlock(); }));
    ends_within(500ms, [&] { enter(Role::in, at(8, 16)); });
  };
  parent.start();
  const TaskFrame frame(parent);
  enter(Role::inout, at(0, 16));
  others.clear();
  const auto state = order.state.lock();
  EXPECT_EQ(state->last_id, 3 + state->searches) << "each rival gets its place in the end";
}

}  // namespace
}  // namespace ceria::detail
